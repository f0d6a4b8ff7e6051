"""The studio's browser app."""
