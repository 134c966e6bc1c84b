"""Finding reports, their labels and their clusters."""
