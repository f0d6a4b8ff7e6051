"""Proves what a tree can never do, or finds the ticks that do it. `verifier` is the way in."""
