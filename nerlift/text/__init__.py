"""From text to what a network reads, and back to spans of characters. It needs no torch."""
