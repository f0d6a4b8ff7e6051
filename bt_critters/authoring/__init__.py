"""Tools for a tree's author: the builder, checks, scenarios, the schema and new projects."""

import lazy_loader

# `bt.build` is looked up here as an attribute.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["build"])
