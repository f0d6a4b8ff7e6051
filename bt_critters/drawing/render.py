"""Turns DOT into pictures with the Graphviz that pygraphviz bundles."""

from __future__ import annotations

import ctypes
import math
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pygraphviz

from bt_critters.base.errors import Error
from bt_critters.base.files import PathLike, write_atomically

PICTURE_FORMATS = ("svg", "png", "pdf")
DIAGRAM_FORMATS = (*PICTURE_FORMATS, "dot")

MAX_PNG_SIDE = 32_000
MAX_PNG_PIXELS = 64_000_000
MAX_PDF_INCHES = 200
POINTS_PER_INCH = 72
# A PNG is sharp enough for a dense screen while it fits one. Its time goes by its pixels, so a larger one
# comes down towards Graphviz's own 96 to the inch.
_DENSE_PIXELS_PER_POINT, _PLAIN_PIXELS_PER_POINT = 2, 96 / POINTS_PER_INCH
_SCREEN_PIXELS = 3840 * 2160
_MOST_PADDING = 72
# Graphviz and its fonts have state for the whole process, and crash it if two threads set that up at once.
_GRAPHVIZ = threading.Lock()


def format_of(path: PathLike, formats: Sequence[str] = DIAGRAM_FORMATS) -> str:
    """The format that the path's extension names. Raises Error unless it is one of `formats`."""
    extension = Path(path).suffix.lower().removeprefix(".")
    if extension not in formats:
        choices = ", ".join(f".{name}" for name in formats)
        raise Error(f"cannot tell the format of {os.fspath(path)}; end its name with one of: {choices}")
    return extension


def save_diagram(dot: str, path: PathLike) -> None:
    """Write a diagram atomically, in the format that the path's extension names."""
    write_atomically(path, render(dot, format_of(path)))


def render(dot: str, format: str) -> bytes:
    """The diagram as svg, png, pdf or dot. A PNG or PDF past the limits is scaled down to them."""
    if format not in DIAGRAM_FORMATS:
        raise Error(f"there is no diagram format `{format}`; use one of: {', '.join(DIAGRAM_FORMATS)}")
    if format == "dot":
        return dot.encode()
    graph = laid_out(dot)
    if format == "png":
        graph.graph_attr["dpi"] = POINTS_PER_INCH * _png_scale(*size_of(graph))
    elif format == "pdf":
        graph.graph_attr.update(size=MAX_PDF_INCHES, margin=0, dpi=POINTS_PER_INCH)
    with _GRAPHVIZ:
        return bytes(graph.draw(format=format))


def laid_out(dot: str, *, sized: bool = False) -> pygraphviz.AGraph:
    """The graph with a position for everything. One whose `layout` is `nop2` has them already.

    With `sized`, its nodes have the `width` that their labels need.
    """
    with _GRAPHVIZ:
        _offer_bundled_font()
        try:
            graph = pygraphviz.AGraph().from_string(dot)
        except OSError as error:
            raise Error(f"cannot write the temporary file that Graphviz reads: {error.strerror}") from None
        if graph.graph_attr.get("layout") != "nop2":
            graph.layout("dot")
            graph.graph_attr["layout"] = "nop2"
        elif sized:
            graph.layout("nop2")
    graph.has_layout = True
    return graph


def size_of(graph: pygraphviz.AGraph) -> tuple[float, float]:
    left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))
    return right - left, top - bottom


def _png_scale(width: float, height: float) -> float:
    width, height = width + _MOST_PADDING, height + _MOST_PADDING
    area = width * height
    wanted = max(_PLAIN_PIXELS_PER_POINT, min(_DENSE_PIXELS_PER_POINT, math.sqrt(_SCREEN_PIXELS / area)))
    return min(wanted, MAX_PNG_SIDE / max(width, height), math.sqrt(MAX_PNG_PIXELS / area))


@cache
def _offer_bundled_font() -> None:
    """A Linux container may have no fonts at all, so tell Graphviz's own fontconfig of Matplotlib's."""
    matplotlib = find_spec("matplotlib")
    if sys.platform == "linux" and matplotlib and matplotlib.origin:
        fontconfig = ctypes.CDLL(pygraphviz._graphviz.__file__)
        if not hasattr(fontconfig, "FcInit"):  # Built from source, against a Graphviz with its own set-up.
            return
        # This fontconfig is older than most systems' settings, and complains of them on starting.
        with _standard_error_muted():
            fontconfig.FcInit()
        for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
            font = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf" / name
            fontconfig.FcConfigAppFontAddFile(None, os.fsencode(font))


@contextmanager
def _standard_error_muted() -> Iterator[None]:
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as original:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
