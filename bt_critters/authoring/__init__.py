"""Tools for a tree's author: checks, scenarios, the schema and new projects."""
