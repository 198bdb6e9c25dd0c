"""Dividing labelled text so that what is scored was never trained on."""
