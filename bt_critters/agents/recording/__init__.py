"""Traced ticks that are kept in a file, and read again."""
