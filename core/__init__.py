"""Settings, errors and record types."""
