"""Files in, records out: one module per input format."""
