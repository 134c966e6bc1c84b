"""Settings, errors and record types."""

VERSION = "0.1.0"
