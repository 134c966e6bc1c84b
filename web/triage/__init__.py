"""The queue, incidents and the dashboard."""
