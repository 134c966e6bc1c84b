"""Tokens, and the record of who changed what."""
