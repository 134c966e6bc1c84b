"""Formats that hold alerts and flows."""
