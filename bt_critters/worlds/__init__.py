"""Worlds, actors and versioned modules."""
