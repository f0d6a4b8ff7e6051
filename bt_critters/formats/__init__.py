"""Readers and writers of trees, critters and worlds."""
