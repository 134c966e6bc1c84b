"""Readers of network flows."""
