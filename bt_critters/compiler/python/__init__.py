"""The Python back end: a Plan as one generated function."""
