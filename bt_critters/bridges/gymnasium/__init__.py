"""Gymnasium and PettingZoo."""
