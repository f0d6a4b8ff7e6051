"""Components designed from templates and installed on actors."""
