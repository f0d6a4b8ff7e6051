"""The bt-critters command."""
