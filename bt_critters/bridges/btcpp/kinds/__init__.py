"""The kinds of node that only imported XML needs."""
