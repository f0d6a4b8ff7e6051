"""Values in the words of a trace."""

from bt_critters.language.nodes import spell
from bt_critters.language.vectors import Vector


def show(value: object) -> str:
    """A value as an author would write it, kept short."""
    if value is None or isinstance(value, bool):
        return spell(value)
    if isinstance(value, float):
        # Rounding must not make `9.99999999 < 10` read as `10 < 10`.
        return f"{value:.12g}" if abs(value - round(value, 3)) < 1e-5 else f"{value:.6g}"
    if isinstance(value, Vector):
        return f"({', '.join(map(show, value))})"
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
