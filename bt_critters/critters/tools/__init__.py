"""The console, tournaments and statistics."""
