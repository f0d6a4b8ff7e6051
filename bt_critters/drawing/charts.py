"""Line and stacked charts of plain data, and the Matplotlib set-up that maps share with them."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import ArrayLike, NDArray

from bt_critters.base.errors import Error
from bt_critters.base.files import PathLike, write_atomically
from bt_critters.drawing.render import PICTURE_FORMATS, format_of
from bt_critters.drawing.style import LIGHT, one_line, series_colour, shortened

MAX_LEGEND_ENTRIES = 20
_MOST_POINTS = 4000
_LONGEST_NAME = 32

_STYLE = {
    "font.size": 10,
    "text.color": LIGHT.ink,
    "text.parse_math": False,
    "figure.titlesize": 14,
    "figure.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.edgecolor": LIGHT.line,
    "axes.labelcolor": LIGHT.muted,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "axes.xmargin": 0,
    "grid.color": LIGHT.faint,
    "grid.linewidth": 0.6,
    "xtick.color": LIGHT.muted,
    "ytick.color": LIGHT.muted,
    "ytick.left": False,
    "legend.frameon": False,
    "svg.hashsalt": "bt-critters",
}
# With no date in them, the same data gives the same bytes.
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


class Panel(NamedTuple):
    """One plot of a chart. Each of the `series` has a value for every x."""

    title: str
    series: Mapping[str, ArrayLike]
    stacked: bool = False


def save_chart(
    path: PathLike, x: ArrayLike, panels: Sequence[Panel], *, x_label: str = "", title: str = ""
) -> None:
    """Write panels, one above another, as .svg, .png or .pdf. A series has one colour in all of them."""
    if not panels:
        raise Error("a chart needs at least one panel")
    xs = np.asarray(x, dtype=float)
    names = dict.fromkeys(name for panel in panels for name in panel.series)
    colours = {name: series_colour(number) for number, name in enumerate(names)}
    with house_style():
        figure = Figure(figsize=(9, 1.2 + 2.1 * len(panels)), layout="constrained")
        plots = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, panel in zip(plots, panels, strict=True):
            _plot(axes, xs, panel, colours)
        plots[-1].set_xlabel(one_line(x_label))
        if title:
            figure.suptitle(one_line(title), x=0.01, ha="left")
        save_figure(figure, path)


@contextmanager
def house_style() -> Iterator[None]:
    """Make and save figures inside this, so that the host's Matplotlib settings neither apply nor change."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def save_figure(figure: Figure, path: PathLike) -> None:
    format, picture = format_of(path, PICTURE_FORMATS), io.BytesIO()
    figure.savefig(picture, format=format, dpi=150, metadata=_UNDATED[format])
    write_atomically(path, picture.getvalue())


def _plot(axes: Axes, xs: NDArray[np.float64], panel: Panel, colours: Mapping[str, str]) -> None:
    series = {name: np.asarray(values, dtype=float) for name, values in panel.series.items()}
    for name, values in series.items():
        if values.shape != xs.shape:
            raise Error(f"the series `{name}` has {values.size:,} values, for {xs.size:,} values of x")
    if panel.stacked and series and len(xs) > 1:
        # Matplotlib thins lines to what can be seen, but not areas.
        shown = np.linspace(0, len(xs) - 1, min(len(xs), _MOST_POINTS)).round().astype(int)
        layers = [values[shown] for values in series.values()]
        axes.stackplot(xs[shown], *layers, colors=[colours[name] for name in series], linewidth=0)
    else:
        for name, values in series.items():
            axes.plot(xs, values, color=colours[name], linewidth=1.5, marker="o" if len(xs) == 1 else "")
    if not any((values < 0).any() for values in series.values()):
        is_flat = not any((values > 0).any() for values in series.values())
        axes.set_ylim(0, 1 if is_flat else None)
    axes.set_title(one_line(panel.title))
    axes.grid(axis="y")
    for axis, columns, ticks in ((axes.xaxis, [xs], 8), (axes.yaxis, list(series.values()), 4)):
        whole = all(np.array_equal(values, values.round(), equal_nan=True) for values in columns)
        axis.set_major_locator(
            MaxNLocator(ticks, integer=whole, steps=[1, 2, 5, 10], min_n_ticks=1 if whole else 2)
        )
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    _add_legend(axes, {name: colours[name] for name in series})


def _add_legend(axes: Axes, colours: Mapping[str, str]) -> None:
    """A panel with more series than a legend can tell apart has none."""
    if 0 < len(colours) <= MAX_LEGEND_ENTRIES:
        axes.legend(
            [Patch(color=colour) for colour in colours.values()],
            [shortened(name, _LONGEST_NAME) for name in colours],
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            borderaxespad=0,
            handlelength=0.9,
            fontsize=9,
            labelspacing=0.3,
            ncols=1 + (len(colours) > MAX_LEGEND_ENTRIES // 2),
        )
