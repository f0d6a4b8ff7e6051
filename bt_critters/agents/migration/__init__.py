"""What an edit of a tree keeps, for reloads and for saves alike."""
