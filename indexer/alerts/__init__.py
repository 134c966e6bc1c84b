"""Storing alerts, and ranking them into a queue."""
