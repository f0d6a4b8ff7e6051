"""Agents whose state is a row of numbers: a crowd's members, and critters."""
