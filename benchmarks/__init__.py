"""Measured figures beside their targets. Run `python -m benchmarks [suite ...]`."""
