"""Pages for flow clusters."""
