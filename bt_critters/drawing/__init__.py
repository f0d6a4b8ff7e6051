"""Diagrams, maps and charts."""
