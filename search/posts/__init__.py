"""Searching posts, and judging their sources."""
