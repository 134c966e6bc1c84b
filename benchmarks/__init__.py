"""Quality and speed, each measured beside its baseline."""
