"""Snapshots: the state of an agent as JSON data, and back."""
