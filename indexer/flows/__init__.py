"""Flows to bins, patterns and clusters."""
