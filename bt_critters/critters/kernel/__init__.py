"""Critter World's machine code, and the arrays that it works on."""
