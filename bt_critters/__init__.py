"""Behaviour trees that compile. The public names are listed in `__init__.pyi`, and load on first use."""

import lazy_loader

from bt_critters.base import extensions
from bt_critters.standard import Standard

extensions.installed = Standard()
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# `from bt_critters import *` leaves these out, since each needs an extra to be installed.
_OPTIONAL = {"AgentBehaviour", "from_py_trees", "py_trees_leaf", "CritterEnv", "CritterParallelEnv", "Policy"}
__all__ = [name for name in __all__ if name not in _OPTIONAL]
