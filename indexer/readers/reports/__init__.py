"""Formats that hold threat reports."""
