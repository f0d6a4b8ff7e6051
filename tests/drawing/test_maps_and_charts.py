import math
import re

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from PIL import Image, ImageSequence

import bt_critters as bt
from bt_critters.drawing.animation import recording
from bt_critters.drawing.charts import Panel, house_style, save_chart
from bt_critters.drawing.style import series_colour
from bt_critters.drawing.world_map import WorldMap, save_map

WALKER = "critter: {species: walker}\ntree: {do: forward}"
GROUND, ROCK = "#f7f4ec", "#7b808a"


def world_of(width, height):
    return bt.CritterWorld(width, height, seed=1, manna=False)


def colour_reader(world):
    """Gives the map's colour at a position in columns and rows."""
    with house_style():
        world_map = WorldMap(world.width, world.height)
        world_map.show(world)
        canvas = FigureCanvasAgg(world_map.figure)
        canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1] / 255

    def colour_at(x, y):
        column, row = world_map.figure.axes[0].transData.transform((x, y))
        return to_hex(pixels[int(row), int(column)])

    return colour_at


def pixels_of(image, colour):
    """The rows of the pixels near this colour, leaving out the legend on the right."""
    pixels = np.asarray(image.convert("RGB"), dtype=int)[:, : image.width // 2]
    return np.nonzero(abs(pixels - list(bytes.fromhex(colour[1:]))).max(axis=2) < 12)[0]


def test_things_are_where_the_world_has_them():
    world = world_of(6, 9)
    world.add_rock(5, 7)
    world.add_food(0, 8, 10)
    world.add_food(2, 0, 900)
    world.add_critter(bt.loads(WALKER), 1, 1)
    world.add_critter(bt.loads(WALKER), 3, 5, species="$other_$")
    at = colour_reader(world)
    assert [at(5, 7), at(1, 1), at(3, 5), at(4, 2)] == [ROCK, series_colour(0), series_colour(1), GROUND]
    assert GROUND > at(0, 8.6) > at(2, 0.6)


def test_a_critter_points_the_way_it_would_walk():
    world = world_of(14, 3)
    for direction in range(6):
        world.add_critter(bt.loads(WALKER), 2 * direction + 1, 1, direction)
    at = colour_reader(world)
    for direction, (dx, dy) in enumerate([(0, 2), (1, 1), (1, -1), (0, -2), (-1, -1), (-1, 1)]):
        x, share = 2 * direction + 1, 0.37
        assert at(x + dx * share, 1 + dy * share) != GROUND
        assert at(x - dx * (share + 0.02), 1 - dy * (share + 0.02)) in (GROUND, "#ffffff")


def test_a_large_world_becomes_an_image():
    world = world_of(200, 200)
    for x in range(150, 160):
        for y in range(20 + x % 2, 40, 2):
            world.add_rock(x, y)
    world.add_critter(bt.loads(WALKER), 30, 170)
    at = colour_reader(world)
    assert [at(155, 30), at(30, 170), at(100, 100)] == [ROCK, series_colour(0), GROUND]


@pytest.mark.parametrize(("size", "name"), [((1, 1), "a.png"), ((3000, 2), "a.pdf"), ((1, 40_000), "a.svg")])
def test_worlds_of_any_shape(tmp_path, size, name):
    save_map(world_of(*size), tmp_path / name)
    assert (tmp_path / name).stat().st_size > 2000


def test_an_animation_follows_the_world_and_leaves_no_trail(tmp_path):
    world = world_of(5, 11)
    world.add_critter(bt.loads(WALKER), 0, 0)
    with recording(tmp_path / "a.gif") as animation:
        for _ in range(4):
            animation.add(world)
            world.step()
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.info["loop"] == 0
        bodies = [pixels_of(frame, series_colour(0)) for frame in ImageSequence.Iterator(gif)]
    assert len(bodies) == 4
    assert (np.diff([rows.mean() for rows in bodies]) < -30).all()
    assert len(bodies[-1]) == pytest.approx(len(bodies[0]), rel=0.1)


def test_a_failed_recording_keeps_the_old_file(tmp_path):
    path = tmp_path / "a.gif"
    path.write_bytes(b"old")
    with pytest.raises(bt.Error, match="no frames"), recording(path):
        pass
    with pytest.raises(bt.Error, match="one size"), recording(path) as animation:  # noqa: PT012
        animation.add(world_of(2, 2))
        animation.add(world_of(3, 3))
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("a.gif", b"old")]


def test_a_stacked_chart_piles_series_in_order(tmp_path):
    save_chart(tmp_path / "a.png", [0, 1], [Panel("p", {"low": [1, 1], "high": [3, 3]}, stacked=True)])
    with Image.open(tmp_path / "a.png") as image:
        low, high = (pixels_of(image, series_colour(number)) for number in range(2))
    assert low.mean() > high.mean()
    assert len(high) == pytest.approx(3 * len(low), rel=0.05)


def test_names_in_a_chart_stay_text_and_the_hosts_settings_stay_its_own(tmp_path, recwarn):
    before = dict(matplotlib.rcParams)
    series = {"_hidden": [1, math.nan], r"$\nonsense$": [0.5, -2], "日本語": [0, 0]}
    for name in ("a.svg", "b.svg"):
        save_chart(tmp_path / name, [0, 1], [Panel("$x^$", series)], title="<b>")
    text = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert all(name in text for name in series)
    assert text == (tmp_path / "b.svg").read_text(encoding="utf-8")
    assert dict(matplotlib.rcParams) == before
    assert not recwarn


@pytest.mark.parametrize("x", [[], [0]])
def test_a_chart_of_next_to_nothing(tmp_path, x):
    save_chart(tmp_path / "a.pdf", x, [Panel("none", {}), Panel("one", {"a": x}, stacked=True)])
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("x", "values", "ticks"),
    [([0, 1], [0, 0], {"0", "1"}), ([0], [0], {"0", "1"}), ([0, 1, 2], [1, math.nan, 2], {"0", "1", "2"})],
)
def test_whole_numbers_get_whole_ticks(tmp_path, x, values, ticks):
    save_chart(tmp_path / "a.svg", x, [Panel("", {"a": values})])
    assert set(re.findall(r"<!-- ([-\d.e]+) -->", (tmp_path / "a.svg").read_text())) == ticks


def test_a_series_of_the_wrong_length_is_named(tmp_path):
    with pytest.raises(bt.Error, match="`a` has 1 values, for 2"):
        save_chart(tmp_path / "a.png", [0, 1], [Panel("", {"a": [1]})])
