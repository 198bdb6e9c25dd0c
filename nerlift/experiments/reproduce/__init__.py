"""Tables of many runs, each made by one command."""
