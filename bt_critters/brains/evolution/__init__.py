"""Experiments: what evolves, how it is scored, and runs that can be resumed."""
