"""From a command line to jobs and their processes."""
