"""The studio, in headless Chromium without a GPU.

STUDIO_SOAK_SECONDS sets how long the server's memory is followed: 60 by default, and 600 for the full run.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

import bt_critters as bt
from benchmarks.harness import Row, SkippedError, slow_down, within
from bt_critters.base.files import shipped
from tests.studio.harness import chromium, client_of, find_chromium, socket_url, studio_of
from tests.studio.pages import carry, node, palette_item

SOAK_SECONDS = float(os.environ.get("STUDIO_SOAK_SECONDS", "60"))
SAMPLE_SECONDS = 5

# It senses and moves on most turns, and neither starves nor breeds, so the population holds.
ROAMER = """\
ENERGY < 100 --> wait;
ahead[1] < -1 and ENERGY < 400 --> eat;
ahead[1] = 0 and random[4] > 0 --> forward;
nearby[1] = 0 --> right;
1 = 1 --> left;
"""
GUARD = """
blackboard: {health: 100, enemy: 50, waypoint: 0}
tree:
  sequence:
    - set: enemy = (enemy + 7) % 60
    - reactive_selector:
        - sequence: [{check: health < 20}, {set: health = 100}]
        - {when: enemy < 10, set: health -= 5}
        - set: waypoint = (waypoint + 1) % 4
"""
COUNT_CHANGES = """async ([selector, seconds]) => {
    let changes = 0;
    const pen = CanvasRenderingContext2D.prototype, clear = pen.clearRect;
    const watcher = new MutationObserver(() => changes++);
    if (selector) watcher.observe(document.querySelector(selector), { attributes: true, subtree: true });
    else pen.clearRect = function (...area) { changes++; clear.apply(this, area); };
    const steps = () => +document.getElementById("steps").textContent.replace(/\\D/g, "");
    const [first, start] = [steps(), performance.now()];
    await new Promise((done) => setTimeout(done, seconds * 1000));
    pen.clearRect = clear;
    return [steps() - first, changes].map((count) => (count * 1000) / (performance.now() - start));
}"""
# From the key press to the frame after the one that shows it.
TIME_REDRAW = """(text) => {
    window.redraw = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
        const look = () => document.querySelector('#canvas .place[data-place="1"]').textContent.includes(text)
            ? requestAnimationFrame(() => done(performance.now() - timeStamp)) : requestAnimationFrame(look);
        look();
    }, { once: true, capture: true }));
}"""
# From letting go of the button to the frame after the one that has one more node.
TIME_DROP = """() => {
    const count = () => document.querySelectorAll("#canvas .place").length, before = count();
    window.redraw = new Promise((done) => addEventListener("pointerup", ({ timeStamp }) => {
        const look = () => count() > before
            ? requestAnimationFrame(() => done(performance.now() - timeStamp)) : requestAnimationFrame(look);
        look();
    }, { once: true, capture: true }));
}"""

TAKE_FRAMES = """
import json, sys
from websockets.sync.client import connect
with connect(sys.argv[1], proxy=None, max_size=None) as socket:
    while True:
        socket.send('{"command": "ready"}')
        while isinstance(frame := socket.recv(), bytes):
            pass
        print(*json.loads(frame)["state"], flush=True)
"""


def measure():
    if not find_chromium():
        raise SkippedError("needs Chromium on PATH")
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch)
        (folder / "roamer.txt").write_text(ROAMER)
        yield from large_world(browser, folder)
        yield from trees(browser, folder)
        yield from drops(browser, folder)
        yield from cost_to_hosts(folder)
        yield from memory(browser, folder)


@contextmanager
def page_of(browser, url):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(url)
    yield page
    page.close()


def rate(what, value, least):
    return Row(what, f"{value:.0f} a second", target=f"at least {least}", met=round(value) >= least)


def run_at_100(studio):
    with client_of(studio.url) as client:
        client.step()
        client("set_speed", speed=100)
        client("run")


def roamers(folder, count=10_000):
    """One hex in five has a critter."""
    scale = (count / 10_000) ** 0.5
    world = bt.CritterWorld.scattered(round(240 * scale), round(415 * scale), seed=1)
    world.add_critters(folder / "roamer.txt", count)
    return world


def large_world(browser, folder):
    roamers(folder).save(folder / "world.json")
    with studio_of(folder / "world.json") as studio, page_of(browser, studio.url) as page:
        run_at_100(studio)
        for view in ("whole map", "zoomed in"):
            page.wait_for_timeout(1000)
            steps, frames = page.evaluate(COUNT_CHANGES, [None, SAMPLE_SECONDS])
            assert "10,000 critters" in page.locator("#population").inner_text()
            yield rate(f"10,000 critters, {view}: steps", steps, 100)
            yield rate(f"10,000 critters, {view}: frames", frames, 30)
            page.mouse.move(300, 300)
            page.mouse.wheel(0, -900)


def tree_of(branches):
    """Ten nodes to a branch. Each tick goes to another branch, so many nodes change colour."""
    lines = ["blackboard: {x: 0}", "tree:", "  selector:"]
    for branch in range(branches):
        lines += [f"    - name: B{branch}", "      sequence:", f"        - check: x == {branch}"]
        lines += [f"        - check: x < {100 + check}" for check in range(7)]
        lines += [f"        - set: x = (x + 1) % {branches}"]
    return "\n".join(lines)


def trees(browser, folder):
    for branches in (3, 20, 50):
        (folder / "tree.yaml").write_text(tree_of(branches))
        size = f"{10 * branches + 1} nodes"
        with studio_of(folder / "tree.yaml") as studio, page_of(browser, studio.url) as page:
            page.locator("#mind .tree").wait_for()
            run_at_100(studio)
            page.wait_for_timeout(1000)
            ticks, frames = page.evaluate(COUNT_CHANGES, ["#mind .tree", SAMPLE_SECONDS])
            yield Row(f"{size}: ticks, with the slider at 100", f"{ticks:.0f} a second")
            yield rate(f"{size}: recolourings", frames, 30)
            page.get_by_role("button", name="Pause").click()
            page.get_by_role("button", name="Editor").click()
            page.get_by_role("button", name="Text").click()
            page.locator(".cm-line", has_text="name: B0").click()
            times = []
            for count in range(1, 10):
                page.wait_for_timeout(600)
                page.evaluate(TIME_REDRAW, "B0" + "x" * count)
                page.keyboard.press("x")
                times.append(page.evaluate("window.redraw") / 1000)
            yield within(f"{size}: from a key press to the redrawn diagram", statistics.median(times), 0.2)
            times = []
            for count in range(1, 8):
                # So wide a name widens its column, which moves every other.
                page.keyboard.press("End")
                page.keyboard.insert_text("W" * 15 if count == 1 else "W")
                page.wait_for_timeout(800)
                page.evaluate(TIME_REDRAW, "W" * (14 + 2 * count))
                page.keyboard.press("W")
                times.append(page.evaluate("window.redraw") / 1000)
            yield within(
                f"{size}: the same, for an edit that moves every node", statistics.median(times), 0.2
            )


def drops(browser, folder):
    """Each drop goes into the first branch, so that every later node gets a new number."""
    for branches, limit in ((20, 0.1), (100, 0.25)):
        (folder / "tree.yaml").write_text(tree_of(branches))
        with studio_of(folder / "tree.yaml") as studio, page_of(browser, f"{studio.url}#editor") as page:
            node(page, 2).wait_for()
            page.locator("#canvas").get_by_label("Find a node").fill("B0")
            page.keyboard.press("Enter")
            times = []
            for count in range(9):
                carry(page, palette_item(page, ("wait", "check", "set")[count % 3]), node(page, 2), down=0.2)
                page.locator(".ghost", has_text="Before").wait_for()
                page.wait_for_timeout(1000)
                page.evaluate(TIME_DROP)
                page.mouse.up()
                times.append(page.evaluate("window.redraw") / 1000)
                page.wait_for_timeout(1000)
        yield within(
            f"{10 * branches + 1:,} nodes: from a drop to the redrawn diagram",
            statistics.median(times),
            limit,
        )


def cost_to_hosts(folder):
    """CPU time of the host's whole process, server and all, for each step, with a client taking frames.

    That client is not a browser, whose software drawing would fight the host for the cores.
    """
    agents = [tree.spawn(seed=n) for tree in [bt.loads(GUARD)] for n in range(5000)]
    crowd = bt.loads(GUARD).spawn_many(100_000, seed=1, threads=1)
    actors, tree, critters = bt.World(seed=1), bt.loads(GUARD), roamers(folder)
    multitude = roamers(folder, 100_000)
    for _ in range(2000):
        actors.add(bt.Actor(tree))
    for what, thing, step in (
        ("5,000 agents", agents, lambda: [agent.tick() for agent in agents]),
        ("a crowd of 100,000", crowd, crowd.tick),
        ("2,000 actors", actors, actors.step),
        ("10,000 critters", critters, critters.step),
        ("100,000 critters", multitude, multitude.step),
    ):
        alone, watched = [], []
        for _ in range(3):
            alone.append(cost_of(step))
            with bt.watch(thing, browser=False) as studio, looked_at(studio):
                watched.append(cost_of(step))
        yield slow_down(f"a step of {what}, with one watched", min(watched), min(alone), 1.1)


@contextmanager
def looked_at(studio):
    arguments = [sys.executable, "-c", TAKE_FRAMES, socket_url(studio.url)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as client:
        client.stdout.readline()
        yield
        client.terminate()
        assert "tick" in client.stdout.read()


def cost_of(step, seconds=1.0):
    # Long enough for a fast world to fill its timeline, after which it is sampled.
    warm = time.monotonic() + seconds
    while time.monotonic() < warm:
        step()
    steps, start, end = 0, time.process_time(), time.monotonic() + seconds
    while time.monotonic() < end:
        step()
        steps += 1
    return (time.process_time() - start) / steps


def memory(browser, folder):
    """The meadow evolves at 100 steps a second, while the page reloads and turns from critter to critter."""
    world = shipped("trees") / "worlds" / "meadow.txt"
    command = ["-c", "from bt_critters.cli.app import main; main()", "studio", world, "--folder", folder]
    arguments = [sys.executable, *command, "--no-browser", "--seed", "1"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            url, sizes = server.stderr.readline().split()[-1], []
            with page_of(browser, url) as page:
                page.get_by_label("Speed").fill("100")
                page.get_by_role("button", name="Run").click()
                end = time.monotonic() + SOAK_SECONDS
                while time.monotonic() < end:
                    with client_of(url) as client:
                        # The oldest live long enough to fill the timeline.
                        client("select", key=client.state["roster"]["agents"][len(sizes) % 3 * 4][0])
                    page.reload()
                    page.wait_for_timeout(12_000)
                    sizes.append(psutil.Process(server.pid).memory_info().rss / 2**20)
                steps = page.locator("#steps").inner_text().lower()
        finally:
            server.terminate()
    _, early, _, late = (float(np.median(part)) for part in np.array_split(sizes, 4))
    yield Row(
        f"server memory in the last and second quarters of {SOAK_SECONDS:g} s, to {steps}",
        f"{late:.1f} MiB",
        f"{early:.1f} MiB",
        f"{late / early:.3f}x",
        "at most 1.03x",
        late / early <= 1.03,
    )
