"""Reports, their labels and their clusters."""
