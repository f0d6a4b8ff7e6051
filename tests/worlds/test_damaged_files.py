"""Whatever a world file, a templates file or a saved world holds, reading it succeeds or gives our error."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import pytest
import yaml

import bt_critters as bt
from bt_critters.cli.user_code import import_file
from tests.worlds.parts import Energy, world_of
from tests.worlds.test_saving import CODE, STORED
from tests.worlds.test_sharing import Holder

CAMP = Path(__file__).parents[2] / "examples" / "mining_camp"
JUNK = [
    *(None, True, -1, 0, 2, 0.5, 10**30, 10**400, 1e308, float("nan"), "", "x", "\0", "é" * 300, "__class__"),
    *("9 ** 9 ** 9", "'a' * 10 ** 10", "1 / 0", "[0] * 10 ** 10", "mass", "Components", "../", "\ud800"),
    *([], [[]], [None], ["x", 1], {}, {"x": {}}, {"self": 1}, {"name": 1}, {"$": "ref", "value": 0}),
]


def places(data):
    for key in data if isinstance(data, dict) else range(min(len(data), 40)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def damaged(data, random):
    """A copy with one or two parts dropped, renamed, or replaced by junk or by another part."""
    data = json.loads(json.dumps(data))
    for _ in range(random.randint(1, 2)):
        everywhere = list(places(data)) or [({"": 0}, "")]
        (holder, key), (other, other_key) = random.choices(everywhere, k=2)
        new = json.loads(json.dumps(random.choice([random.choice(JUNK), other[other_key]])))
        if (roll := random.random()) < 0.8:
            holder[key] = new
            continue
        dropped = holder.pop(key)
        if roll < 0.9 and isinstance(holder, dict):
            holder[str(new)[:40]] = dropped
    return data


def readers(folder):
    """Each kind of file: sound data, and a function that reads a file of it."""
    camp = import_file(CAMP / "camp.py")
    for path in CAMP.glob("*.yaml"):
        (folder / path.name).write_text(path.read_text())
    world = yaml.safe_load((CAMP / "world.yaml").read_text())
    templates = yaml.safe_load((CAMP / world["catalogue"]).read_text())

    def saved(name, code, **options):
        return json.loads((STORED / name).read_text()), lambda path: bt.load_world(path, code, **options)

    return {
        "world": (world, lambda path: bt.load_world(path, camp)),
        "templates": (templates, lambda path: bt.Catalogue.load(path, camp)),
        "busy": saved("busy.json", CODE),
        "camp": saved("camp.json", camp),
        "arrays": saved("arrays.json", Holder),
        "groups": saved("groups.json", Holder, decode=repr),
    }


@pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")
@pytest.mark.parametrize("kind", ["world", "templates", "busy", "camp", "arrays", "groups"])
def test_damage_gives_our_error_or_a_result(tmp_path, kind):
    (data, read), path, refused = readers(tmp_path)[kind], tmp_path / "damaged.json", 0
    for seed in range(60):
        path.write_text(json.dumps(damaged(data, Random(seed))))
        refused += 1
        with suppress(bt.Error):
            read(path)
            refused -= 1
    assert 0 < refused < 60


def test_the_stored_groups_and_encoded_objects_still_open():
    world = bt.load_world(STORED / "groups.json", Holder, decode=dict)
    world.step()
    assert [actor["Tree"].agent.shared.alarms for actor in world.actors] == [4, 4, 2]
    first, second = world.actor(1)[Holder].held
    assert first is second
    assert first == {"x": 1}


def test_the_stored_arrays_still_open():
    grid, row, generator = bt.load_world(STORED / "arrays.json", Holder).actor(1)[Holder].held
    assert (grid.tolist(), np.shares_memory(grid, row)) == ([[0, 1, 2], [3, 4, 5]], True)
    assert generator.random() == np.random.default_rng(1).random()


@pytest.mark.parametrize(
    "layout", [{"offset": 48}, {"offset": -8}, {"strides": [2**62]}, {"shape": [2**60], "strides": [0]}]
)
def test_a_saved_array_cannot_reach_outside_its_memory(tmp_path, layout):
    data = json.loads((STORED / "arrays.json").read_text())
    next(record for record in data["objects"] if "offset" in record).update(layout)
    (tmp_path / "a.json").write_text(json.dumps(data))
    with pytest.raises(bt.Error, match="damaged"):
        bt.load_world(tmp_path / "a.json", Holder)


@pytest.mark.parametrize(
    ("attribute", "value"),
    [
        *(
            ("kept", {"$": "method", "value": [{"$": "ref", "value": 1}, name]})
            for name in ("save_state", "actor", "__class__", "__init__")
        ),
        ("kept", {"$": "record", "value": ["Path", {}]}),
        ("kept", {"$": "enum", "value": ["os.system", "true"]}),
        ("kept", {"$": "object", "value": "os.system"}),
        ("_listeners", {}),
    ],
)
def test_a_saved_world_reaches_no_code_but_the_caller_s(tmp_path, attribute, value):
    world_of(bt.Actor(Energy())).save(tmp_path / "a.json")
    data = json.loads((tmp_path / "a.json").read_text())
    data["attributes"][attribute] = value
    (tmp_path / "a.json").write_text(json.dumps(data))
    with pytest.raises(bt.Error):
        bt.load_world(tmp_path / "a.json", [Energy, Path])


def test_a_saved_tree_cannot_call_what_the_caller_s_file_only_imports(tmp_path):
    (tmp_path / "imports.py").write_text("from os import getcwd")
    tree = bt.loads("tree: {check: getcwd() != ''}", functions={"getcwd": os.getcwd})
    world_of(bt.Actor(tree)).save(tmp_path / "a.json")
    with pytest.raises(bt.Error, match="getcwd"):
        bt.load_world(tmp_path / "a.json", import_file(tmp_path / "imports.py"))
    assert bt.load_world(tmp_path / "a.json", os.getcwd).actor(1).running


def test_a_saved_tree_includes_no_files(tmp_path):
    text = (STORED / "busy.json").read_text().replace('"yaml":"', '"yaml":"include: [other.yaml]\\n')
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(bt.Error, match="cannot include files"):
        bt.load_world(tmp_path / "a.json", CODE)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_save_that_is_killed_half_way_leaves_the_old_file(tmp_path):
    script = """
import resource, signal, bt_critters as bt
world = bt.World()
world.save("a.json")
for _ in range(1000):
    world.add(bt.Actor())
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
world.save("a.json")
"""
    assert subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, check=False).returncode < 0
    assert bt.load_world(tmp_path / "a.json").actors == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_save_that_runs_out_of_room_says_so_and_leaves_the_old_file(tmp_path):
    import resource

    path, limits = tmp_path / "a.json", resource.getrlimit(resource.RLIMIT_FSIZE)
    bt.World().save(path)
    world = world_of(*(bt.Actor() for _ in range(1000)))
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(bt.Error, match="cannot write"):
            world.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert bt.load_world(path).actors == []
    assert list(tmp_path.iterdir()) == [path]
