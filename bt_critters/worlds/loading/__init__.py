"""World files, and the Python code that they name."""
