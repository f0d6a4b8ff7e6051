"""A picture of a Critter World. Up to a limit each hex is a shape; past it the map is an image."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from bt_critters.base.files import PathLike
from bt_critters.drawing.charts import house_style, save_figure
from bt_critters.drawing.style import LIGHT, series_colour, shortened

if TYPE_CHECKING:
    from bt_critters.critters.world import CritterWorld

MAX_SHAPED_HEXES = 12_000
MAX_NAMED_SPECIES = 14
# Coarser than any picture that we save, so that no pixel of the image is dropped.
_IMAGE_PIXELS_PER_INCH = 80
_LEAST_POINTS_FOR_NUMBERS = 12

_GROUND, _GRID, _ROCK = "#f7f4ec", "#e2ddcf", "#7b808a"
_FOOD = LinearSegmentedColormap.from_list("food", ["#eaf3d6", "#d5e9ae", "#a3cf72", "#68a544"])
_RICHEST_FOOD = 1000

# Sizes in inches.
_MAP_SIDE, _LEAST_MAP_HEIGHT, _LEAST_MAP_WIDTH = 8.0, 4.0, 3.0
_MARGIN, _HEADING, _KEY = 0.55, 0.8, 2.6

# A hex's corners are 1 from its middle. Shapes are complex numbers, later scaled to columns and rows.
_COLUMN, _ROW = 1.5, math.sqrt(3) / 2
_HEXAGON = np.exp(1j * np.radians(np.arange(0, 360, 60)))
_TEARDROP = np.array([1j, *(0.66 * np.exp(1j * np.radians(np.linspace(148, 392, 13))) - 0.2j)])


def save_map(world: CritterWorld, path: PathLike) -> None:
    """Write the world as it is now, as .svg, .png or .pdf."""
    with house_style():
        world_map = WorldMap(world.width, world.height)
        world_map.show(world)
        save_figure(world_map.figure, path)


class WorldMap:
    """An empty grid, on which `show` puts a world. Use it inside `house_style()`."""

    def __init__(self, width: int, height: int) -> None:
        self._width, self._height = width, height
        self._shaped = width * height <= 2 * MAX_SHAPED_HEXES
        across, up = (width + 1 / 3) * _COLUMN, (height + 1) * _ROW
        inches = min(_MAP_SIDE / max(across, up), 0.4)
        self._hex_points = inches * 72
        map_width, map_height = max(across * inches, 0.1), max(up * inches, 0.1)
        page_width = _MARGIN + max(map_width, _LEAST_MAP_WIDTH) + _KEY
        page_height = _MARGIN + max(map_height, _LEAST_MAP_HEIGHT) + _HEADING
        self.figure = Figure(figsize=(page_width, page_height))
        self._left, self._top = _MARGIN / page_width, 1 - _HEADING / page_height
        self._key_left = (_MARGIN + map_width + 0.15) / page_width
        self._axes = self.figure.add_axes(
            (
                self._left,
                self._top - map_height / page_height,
                map_width / page_width,
                map_height / page_height,
            )
        )
        self._axes.set(xlim=(-2 / 3, width - 1 / 3), ylim=(-1, height), frame_on=False, autoscale_on=False)
        self._axes.tick_params(length=0, labelsize=8)
        for axis in (self._axes.xaxis, self._axes.yaxis):
            axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        self._axes.set_yticks([y for y in self._axes.get_yticks() if 0 <= y < height])
        if self._shaped:
            y, x = np.indices((height, width))
            exists = (x + y) % 2 == 0
            self._add_shapes(x[exists], y[exists], _HEXAGON, _GROUND, _GRID)

    def show(self, world: CritterWorld) -> list[Artist]:
        """Add all that changes from step to step, and give it in the order to draw it."""
        terrain, critters = world.terrain(), world.table()
        palette = to_rgba_array([series_colour(number) for number in range(len(world.species))] or [_ROCK])
        colours = palette[critters["species"]]
        draw = self._shapes if self._shaped else self._image
        return [*draw(terrain, critters, colours), *self._heading(world), self._key(world, critters)]

    def _shapes(self, terrain: NDArray[Any], critters: NDArray[Any], colours: NDArray[Any]) -> list[Artist]:
        y, x = np.nonzero(terrain)
        amounts = terrain[y, x]
        facing = np.exp(-1j * np.pi / 3 * critters["direction"])
        bodies = _TEARDROP * (facing * _body_scale(critters["size"]))[:, None]
        artists = [
            self._add_shapes(x, y, _HEXAGON, _terrain_colours(amounts), _GRID),
            self._add_shapes(critters["x"], critters["y"], bodies, colours, "white"),
        ]
        if self._hex_points >= _LEAST_POINTS_FOR_NUMBERS:
            size = min(self._hex_points * 0.55, 10)
            artists += [
                self._axes.text(column, row, _short(amount), ha="center", va="center_baseline", size=size)
                for column, row, amount in zip(x.tolist(), y.tolist(), amounts, strict=True)
                if amount > 0
            ]
        return artists

    def _add_shapes(
        self, x: NDArray[Any], y: NDArray[Any], outline: NDArray[Any], fill: Any, line: str
    ) -> Artist:
        corners = np.stack([x[:, None] + outline.real / _COLUMN, y[:, None] + outline.imag / _ROW], axis=-1)
        pen = min(self._hex_points / 14, 0.8)
        shapes = PolyCollection(
            list(corners), facecolors=fill, edgecolors=line, linewidths=pen, clip_on=False
        )
        return self._axes.add_collection(shapes, autolim=False)

    def _image(self, terrain: NDArray[Any], critters: NDArray[Any], colours: NDArray[Any]) -> list[Artist]:
        """Where hexes outnumber pixels the terrain is sampled, but every critter still gets a pixel."""
        width, height = self._width, self._height
        across, up = (side / self.figure.dpi * _IMAGE_PIXELS_PER_INCH for side in self._axes.bbox.size)
        columns, rows = min(width, int(across)), min(height, int(up))
        x, y = np.arange(columns) * width // columns, np.arange(rows)[:, None] * height // rows
        # A hex covers its own row and the one above.
        pixels = _terrain_colours(terrain[np.minimum(abs(y - (x + y) % 2), height - 1), x])
        for row in (critters["y"], np.minimum(critters["y"] + 1, height - 1)):
            pixels[row.astype(int) * rows // height, critters["x"].astype(int) * columns // width] = colours
        extent = (*self._axes.get_xlim(), *self._axes.get_ylim())
        pixels = (255 * pixels).round().astype(np.uint8)
        return [
            self._axes.imshow(pixels, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
        ]

    def _heading(self, world: CritterWorld) -> list[Artist]:
        line = 0.26 / self.figure.get_figheight()
        count = len(world.critters)
        facts = f"step {world.steps:,}  ·  {count:,} critter{'s' * (count != 1)}"
        return [
            self.figure.text(
                self._left, self._top + 1.6 * line, shortened(world.name, 32), size=14, weight="bold"
            ),
            self.figure.text(self._left, self._top + 0.7 * line, facts, color=LIGHT.muted),
        ]

    def _key(self, world: CritterWorld, critters: NDArray[Any]) -> Artist:
        """The most numerous species, in the world's own order, then the terrain."""
        counts = np.bincount(critters["species"], minlength=len(world.species))
        room = min(MAX_NAMED_SPECIES, int((self.figure.get_figheight() - _HEADING) / 0.27) - 9)
        named = sorted(np.argsort(-counts, kind="stable")[:room])
        drop = np.column_stack([_TEARDROP.real, _TEARDROP.imag])[[*range(len(_TEARDROP)), 0]]
        entries = [
            (
                _marker(drop, series_colour(number)),
                f"{shortened(world.species[number], 18)} ({counts[number]:,})",
            )
            for number in named
        ]
        gap = _marker("", _GROUND)
        if len(counts) > room:
            entries.append((gap, f"and {len(counts) - room:,} more species"))
        if self._shaped and named:
            sizes = ((1, "size 1, facing north"), (5, "size 5"))
            entries += [(gap, ""), *((_marker(drop, LIGHT.line, _body_scale(n)), text) for n, text in sizes)]
        for amount, text in (
            (10, "food 10"),
            (100, "food 100"),
            (_RICHEST_FOOD, "food 1,000+"),
            (-1, "rock"),
        ):
            entries.append((_marker("H", _terrain_colours(np.array([amount]))[0]), text))
        handles, labels = zip(*entries, strict=True)
        corner = (self._key_left, self._top)
        return self.figure.legend(
            handles, labels, loc="upper left", bbox_to_anchor=corner, borderaxespad=0, labelspacing=0.8
        )


def _terrain_colours(terrain: NDArray[Any]) -> NDArray[Any]:
    colours: NDArray[Any] = _FOOD(np.log(np.clip(terrain, 1, _RICHEST_FOOD)) / math.log(_RICHEST_FOOD))
    colours[terrain == 0] = to_rgba(_GROUND)
    colours[terrain < 0] = to_rgba(_ROCK)
    return colours


def _body_scale(size: Any) -> Any:
    """Bodies grow towards filling their hex, most of the way by size 5."""
    return 1.12 - 0.42 * 0.7 ** (size - 1.0)


def _marker(shape: Any, colour: Any, scale: float = 1) -> Line2D:
    return Line2D([], [], linestyle="", marker=shape, color=colour, markersize=14 * scale, markeredgewidth=0)


def _short(amount: int) -> str:
    if amount < 10_000:
        return str(amount)
    return f"{amount // 1000}k" if amount < 1_000_000 else f"{amount // 1_000_000}M"
