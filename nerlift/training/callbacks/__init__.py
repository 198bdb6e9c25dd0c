"""What surrounds the steps of training. A module brings its own, through `configure_callbacks`."""
