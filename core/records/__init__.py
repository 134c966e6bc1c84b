"""What readers produce and writers store."""
