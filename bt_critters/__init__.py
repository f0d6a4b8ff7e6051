"""Behaviour trees that compile."""
