"""Neural brains and their evolution."""
