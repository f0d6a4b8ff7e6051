"""py_trees itself, which is an optional dependency."""

from bt_critters.base.errors import Error

try:
    import py_trees
except ModuleNotFoundError:
    raise Error("this needs py_trees; install it with `pip install 'bt-critters[py-trees]'`") from None

__all__ = ["py_trees"]
