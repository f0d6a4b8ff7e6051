"""Gymnasium, or an error that names the extra."""

from bt_critters.base.errors import Error

try:
    import gymnasium
    from gymnasium import spaces
except ModuleNotFoundError:
    raise Error("this needs Gymnasium; install it with `pip install 'bt-critters[rl]'`") from None

__all__ = ["gymnasium", "spaces"]
