"""What `check` finds in a file without running it."""
