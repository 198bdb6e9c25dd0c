"""The labelling loop: what to label next, which labels are wrong, and where a model fails."""
