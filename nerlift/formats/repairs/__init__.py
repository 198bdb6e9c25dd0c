"""From what a file says to sentences: the checks and repairs that every format shares."""
