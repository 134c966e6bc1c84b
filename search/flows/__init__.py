"""Reading flow clusters."""
