"""Saved worlds."""
