"""One run, from its settings to its model folder and scores."""
