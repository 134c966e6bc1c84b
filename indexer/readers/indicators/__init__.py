"""Lists and feeds of indicators."""
