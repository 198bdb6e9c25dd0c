"""Rows of cells, from any kind of file: which row is the header, and what each column holds."""
