"""Training the source models that nerlift ships. `python -m nerlift.experiments.sources` rebuilds them."""
