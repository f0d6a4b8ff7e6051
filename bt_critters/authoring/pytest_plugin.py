"""Lets pytest collect scenario files."""
