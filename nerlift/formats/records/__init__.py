"""Records with named fields, and a module for each tool that has a shape of its own."""
