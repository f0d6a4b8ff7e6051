"""The studio's jobs for the `scaling` suite, each through the protocol that its page speaks."""

from contextlib import ExitStack
from itertools import count, cycle

import httpx

import bt_critters as bt
from benchmarks import trees
from bt_critters.base.files import read_source, shipped
from bt_critters.studio.recordings import MAX_RECORDING_BYTES, read_recording, replay_page
from bt_critters.studio.server import Server, replay_routes
from tests.studio.harness import client_of, studio_of

TICKS = 200


def _open(opened, path, **options):
    """Up to the first frame and diagram. Closing takes a fixed time, so it is left to `opened`."""
    studio = opened.enter_context(studio_of(path, **options))
    client = opened.enter_context(client_of(studio.url))
    client("diagram")
    return client


def _replay(opened, path):
    page = replay_page(read_recording(read_source(path, MAX_RECORDING_BYTES)))
    opened.callback((server := Server(replay_routes(page))).close)
    assert len(httpx.get(server.url, follow_redirects=True, trust_env=False, verify=False).text) == len(page)


def studio_tree_jobs(folder, size):
    path, text = folder / "tree.yaml", trees.BLACKBOARD + trees.generated(size, seed=9)
    path.write_text(text)
    edits = cycle(text.replace("work(", f"work({'1 * ' * length}", 1) for length in (1, 2, 3))
    names = (f"run{number}.json" for number in count())
    with ExitStack() as opened:
        yield "studio: open a tree", lambda: _open(opened, path, leaves=trees)
        client = _open(opened, path, leaves=trees)
        key = client.state["documents"][0]["key"]

        def after_an_edit(command, **arguments):
            return lambda: (client("edit", key=key, text=next(edits)), client(command, **arguments))

        def look_back():
            for tick in range(1, 6):
                client("seek", tick=tick)
                client.until(lambda state, tick=tick: state["tick"]["number"] == tick)
            client("seek", tick=None)

        yield "studio: check an edit", after_an_edit("findings", key=key)
        yield "studio: draw an edit", after_an_edit("diagram", as_edited=True)
        yield "studio: apply an edit", after_an_edit("apply")
        yield f"studio: {TICKS} traced steps", lambda: client.step(TICKS)
        yield "studio: rewind to 5 ticks and explain them", look_back
        yield "studio: export a recording", lambda: client("recording", form="json", name=next(names))
        yield "studio: export a replay", lambda: client("recording", form="html")
        yield "studio: open a recording", lambda: _replay(opened, folder / "run0.json")
        yield "studio: save an edit", after_an_edit("save", key=key)


def studio_world_jobs(folder, size):
    scale, path, critter = (size / 100) ** 0.5, folder / "world.json", folder / "forager.txt"
    critter.write_text(text := (shipped("trees") / "critters" / "forager.txt").read_text())
    shape = {"width": round(50 * scale), "height": round(87 * scale), "rocks": 0.04, "food": 0.03}
    world = bt.CritterWorld.scattered(**shape, seed=9)
    world.add_critters(critter, size)
    world.save(path)
    # The first step of a process loads the kernel.
    world.step()
    edits = cycle(f"{text}\nENERGY = {number} --> wait;" for number in (1, 2))
    names = (f"saved{number}.json" for number in count())
    with ExitStack() as opened:
        yield "studio: open a world", lambda: _open(opened, path)
        client = _open(opened, path)

        def select_another():
            client("search", query=(query := f"forager {next(agents)}"))
            roster = client.until(lambda state: state["roster"]["query"] == query)["roster"]
            client("select", key=(key := roster["agents"][0][0]))
            client.until(lambda state: state["mind"]["key"] == key)

        def reprogram():
            key = client.state["documents"][0]["key"]
            client("edit", key=key, text=next(edits))
            client("apply")
            client.until(lambda state: state["documents"][0]["key"] != key)

        def populate():
            client("new_world", **shape)
            client("add_critters", path=critter.name, count=size)

        agents = count(size // 2)
        yield "studio: find and select a critter", select_another
        yield "studio: apply a program to every critter", reprogram
        yield "studio: 20 steps, one critter traced", lambda: client.step(20)
        yield "studio: save the world", lambda: client("save_world", name=next(names))
        yield "studio: load a world", lambda: client("load_world", path=path.name)
        yield "studio: make a world and add critters", populate


GROUPS = [(studio_tree_jobs, (30, 300, 3000), "nodes"), (studio_world_jobs, (100, 1000, 10_000), "critters")]
