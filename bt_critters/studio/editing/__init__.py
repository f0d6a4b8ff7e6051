"""Editing a tree by gestures, each of which is the smallest change to its YAML."""
