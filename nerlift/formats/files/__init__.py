"""A module for each kind of file. Each has a `parse(content, reading)` that the registry names."""
