"""Indicators and entity names in text."""
