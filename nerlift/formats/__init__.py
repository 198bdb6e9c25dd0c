"""Reading and writing files of text and labels. It needs no torch."""
