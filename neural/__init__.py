"""Ready-made brains and evolution experiments."""
