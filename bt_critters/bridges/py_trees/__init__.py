"""py_trees: its trees compiled, and its behaviours as leaves."""
