"""The server behind the browser app."""
