"""What each node did on each tick, and why."""
