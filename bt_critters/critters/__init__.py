"""Critter World."""
