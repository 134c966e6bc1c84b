"""Searching, pulling and deleting alerts."""
