"""Scenario files: scripted tests of a tree."""
