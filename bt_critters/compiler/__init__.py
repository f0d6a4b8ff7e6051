"""From a tree to a Plan, and from a Plan to a Python function."""
