"""Many agents of one tree, held as columns and ticked together."""
