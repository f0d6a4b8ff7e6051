"""Ready-made trees, critters and worlds."""
