"""Gymnasium and PettingZoo."""

# First of all, so that a missing Gymnasium is reported with the extra to install.
from bt_critters.bridges.gymnasium import library as library
