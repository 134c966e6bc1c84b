"""Reading the ranked queue: incidents, and what they say about each alert."""
