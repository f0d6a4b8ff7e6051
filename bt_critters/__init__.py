"""Behaviour trees that compile. The public names are listed in `__init__.pyi`, and load on first use."""

import re

import lazy_loader

from bt_critters.base import extensions
from bt_critters.standard import Standard

extensions.installed = Standard()

# lazy_loader would open the stub as a file, which it is not in a zip.
_STUB = __spec__.loader.get_data(__file__.rpartition("__init__")[0] + "__init__.pyi").decode()
_HOMES: dict[str, list[str]] = {}
for _module, _name in re.findall(r"^from \.(\S+) import (\w+)", _STUB, re.MULTILINE):
    _HOMES.setdefault(_module, []).append(_name)
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=_HOMES)

# `from bt_critters import *` leaves these out, since each needs an extra to be installed.
_OPTIONAL = {"AgentBehaviour", "from_py_trees", "py_trees_leaf", "CritterEnv", "CritterParallelEnv", "Policy"}
__all__ = [name for name in __all__ if name not in _OPTIONAL]
