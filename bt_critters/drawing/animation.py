"""A Critter World as a looping GIF. Frames go to disk as they come, so memory does not grow."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from bt_critters.base.errors import Error
from bt_critters.base.files import PathLike, replacing
from bt_critters.drawing.charts import house_style
from bt_critters.drawing.render import format_of
from bt_critters.drawing.world_map import WorldMap

if TYPE_CHECKING:
    from bt_critters.critters.world import CritterWorld

FRAME_MILLISECONDS = 80
_DOTS_PER_INCH = 85
_BYTES_IN_MEMORY = 2**20
_UNCHANGED = 255
_KEEP_LAST_FRAME = 1
_END_OF_GIF = b";"


@contextmanager
def recording(path: PathLike) -> Iterator[Animation]:
    """The file appears when the block ends. If the block raises, `path` is left as it was."""
    format_of(path, ("gif",))
    with closing(Animation()) as animation:
        yield animation
        animation.save(path)


class Animation:
    """Frames wait in a nameless file. If the disk fills, only `save` raises, so that a run can go on."""

    def __init__(self) -> None:
        self.frames = 0
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._failure: OSError | None = None
        self._camera: _Camera | None = None
        self._last: NDArray[np.uint32] | None = None

    def add(self, world: CritterWorld) -> None:
        """Add a frame of the world as it is now."""
        with house_style():
            self._camera = self._camera or _Camera(world.width, world.height)
            pixels = self._camera.shoot(world)
        reduced = Image.fromarray(pixels).convert("RGB").quantize(_UNCHANGED, Image.Quantize.FASTOCTREE)
        indexes, packed = np.array(reduced), pixels.view(np.uint32)[..., 0]
        # What has not changed is left transparent, which compresses to almost nothing.
        if self._last is not None:
            indexes[packed == self._last] = _UNCHANGED
        frame = Image.fromarray(indexes)
        frame.putpalette(bytes(reduced.getpalette() or ()).ljust(3 * 256, b"\0"))
        header = (
            [] if self.frames else GifImagePlugin.getheader(frame, info={"loop": 0, "optimize": False})[0]
        )
        settings = {"duration": FRAME_MILLISECONDS, "disposal": _KEEP_LAST_FRAME, "transparency": _UNCHANGED}
        data = GifImagePlugin.getdata(frame, (0, 0), include_color_table=True, **settings)
        try:
            self._file.writelines(header + data)
        except OSError as error:
            self._failure = error
        self._last = packed
        self.frames += 1

    def save(self, path: PathLike) -> None:
        if not self.frames:
            raise Error("the animation has no frames; call `add(world)` at least once")
        with replacing(path) as scratch, scratch.open("wb") as file:
            if self._failure:
                raise self._failure
            self._file.seek(0)
            shutil.copyfileobj(self._file, file)
            file.write(_END_OF_GIF)

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()


class _Camera:
    """Draws the empty grid once, and only the rest for each frame."""

    def __init__(self, width: int, height: int) -> None:
        self._size = width, height
        self._map = WorldMap(width, height)
        self._map.figure.set_dpi(_DOTS_PER_INCH)
        # Matplotlib has no types for its methods that save and restore a region.
        self._canvas = cast(Any, FigureCanvasAgg(self._map.figure))
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(self._map.figure.bbox)

    def shoot(self, world: CritterWorld) -> NDArray[np.uint8]:
        if (world.width, world.height) != self._size:
            raise Error("all the frames of an animation must show worlds of one size")
        self._canvas.restore_region(self._background)
        for artist in self._map.show(world):
            self._map.figure.draw_artist(artist)
            artist.remove()
        return np.array(self._canvas.buffer_rgba())
