"""Formats that hold social posts."""
