"""From a source model's network to one for a new domain, and the rates at which its layers learn."""
