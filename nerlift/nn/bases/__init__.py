"""The encoders that a network can be built on."""
