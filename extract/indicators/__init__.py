"""Indicators in text and in alerts: finding them, their canonical form, and which are harmless."""
