"""Behaviour trees that compile. The public names are listed in `__init__.pyi`, and load on first use."""

import lazy_loader

from bt_critters.base import extensions
from bt_critters.standard import Standard

extensions.installed = Standard()
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
