"""The tree as data: nodes, expressions, variables and time."""
