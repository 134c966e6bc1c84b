"""Everything that reads the indices."""
