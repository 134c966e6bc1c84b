"""What analysts write: verdicts, labels, saved searches and tokens."""
