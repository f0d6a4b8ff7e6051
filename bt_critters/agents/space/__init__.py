"""Space: where agents are, and who is near whom."""
