"""One JSON file per index."""
