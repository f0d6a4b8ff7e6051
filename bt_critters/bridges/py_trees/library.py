"""py_trees itself, which is an optional dependency."""

import re

from bt_critters.base.errors import Error

try:
    import py_trees
except ModuleNotFoundError:
    raise Error("this needs py_trees; install it with `pip install 'bt-critters[py-trees]'`") from None

VERSION = tuple(map(int, re.findall(r"\d+", py_trees.version.__version__)[:2]))
if VERSION < (2, 2):
    raise Error(
        f"py_trees {py_trees.version.__version__} is too old: its composites tick and stop their children "
        "by other rules than those of 2.2 and later; upgrade it with `pip install -U py_trees`"
    )

__all__ = ["VERSION", "py_trees"]
