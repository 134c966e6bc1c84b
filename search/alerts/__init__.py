"""Searching alerts, and their clusters."""
