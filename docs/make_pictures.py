"""Remakes the pictures of the README and the manual: `python -m docs.make_pictures [PAGE...]`.

A page's picture `images/PAGE/NAME` is the file of that name which its examples make, or else the diagram of
their tree `NAME.yaml`. The studio's pictures need Chromium.
"""

import re
import shutil
import sys
from contextlib import chdir, contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw

import bt_critters as bt
from bt_critters.cli.user_code import import_file
from bt_critters.drawing.render import save_diagram
from bt_critters.drawing.tree_diagram import tree_dot
from bt_critters.drawing.world_map import save_map
from docs import make_node_reference
from tests.drawing.trees import random_tree
from tests.studio.harness import chromium, client_of, studio_of
from tests.studio.pages import carry, labelled, node, palette_item, point_on, press
from tests.test_docs import BLOCK, FILE_LINE, PAGES, ROOT, run_block, run_examples

IMAGES, TREES = ROOT / "docs" / "images", ROOT / "trees"
SETTLING_MILLISECONDS = 1500

# The pictures that no example writes. Each is drawn from the names that the page's examples leave.
DRAWN_AFTERWARDS = {
    "critter-world/world.png": lambda names, path: save_map(names["world"], path),
    "diagrams/columns.svg": lambda _, path: save_diagram(
        tree_dot(random_tree(60, seed=4), layout="columns"), path
    ),
}


def write_files(page):
    for _, language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if FILE_LINE.match(block):
            run_block(language, block, {}, page)


def draw_examples(page):
    folder = page.stem.lower()
    wanted = re.findall(rf"images/{folder}/([\w.-]+)", page.read_text(encoding="utf-8"))
    if not wanted:
        return
    shutil.rmtree(IMAGES / folder, ignore_errors=True)
    (IMAGES / folder).mkdir()
    with TemporaryDirectory() as scratch, chdir(scratch):
        names = run_examples(page)
        for name in map(Path, wanted):
            path = IMAGES / folder / name
            if draw := DRAWN_AFTERWARDS.get(f"{folder}/{name}"):
                draw(names, path)
            elif name.exists():
                shutil.copy(name, path)
            else:
                write_files(page)  # Again, since an example may have edited one.
                bt.load(name.with_suffix(".yaml")).draw(path, title=False, legend=False)


@contextmanager
def screenshot(browser, studio, name, size=(1280, 800), theme="light"):
    page = browser.new_page(viewport={"width": size[0], "height": size[1]}, color_scheme=theme)
    page.goto(studio.url)
    yield page
    page.wait_for_timeout(SETTLING_MILLISECONDS)
    page.screenshot(path=IMAGES / name)
    page.close()


def meadow(browser):
    """A well-fed predator that was born here, on a tick that tried several branches."""
    with studio_of(TREES / "worlds" / "meadow.txt", ROOT) as studio, client_of(studio.url) as client:
        client.step(700)
        client("search", query="predator")
        for key, *_ in client.until(lambda state: state["roster"]["query"])["roster"]["agents"]:
            client("select", key=key)
            state = client.step()
            is_from_a_file = state["documents"][0]["is_stored"]
            values = state["values"]
            if (
                is_from_a_file
                and values["Critter"]["generation"] != "0"
                and int(values["Memory"]["energy"]) > 200
            ):
                break
        client.step(60)
        while client.state["mind"]["is_alive"] and client.state["tick"]["states"].count("f") < 7:
            client.step()
        with screenshot(browser, studio, "studio.png", (1440, 900)):
            pass


def guard(browser):
    leaves = import_file(TREES / "guard_leaves.py")
    with studio_of(TREES / "guard.yaml", leaves=leaves) as studio, client_of(studio.url) as client:
        client("add_breakpoint", expression="health < 20")
        client("toggle_breakpoint", place=5, event="starts")
        client("run")
        client.until(lambda state: state["stop"])
        with screenshot(browser, studio, "studio-mind.png") as page:
            node(page, 5).click()
        client.step()
        with screenshot(browser, studio, "studio-editor.png", theme="dark") as page:
            press(page, "Editor")
            labelled(page, "Fight").click()
            carry(page, palette_item(page, "timeout"), node(page, 4))
        with screenshot(browser, studio, "studio-tests.png") as page:
            press(page, "Tests")
            page.locator("#tests .outcome").first.wait_for()


def ship(browser):
    camp = ROOT / "examples" / "mining_camp"
    with (
        studio_of(camp / "world.yaml", leaves=import_file(camp / "camp.py")) as studio,
        screenshot(browser, studio, "studio-ship.png", (1280, 420)) as page,
    ):
        press(page, "Ship Design")
        page.get_by_label("How many deep_drill").fill("1")
        page.get_by_label("How many wheels").fill("4")


def animation(browser):
    """The guard is taught to wind up its attack while it runs."""
    frames, durations = [], []

    def film(milliseconds, pointer=None):
        page.wait_for_timeout(400)
        frame = Image.open(BytesIO(page.screenshot())).convert("RGB")
        if pointer:
            x, y = pointer
            ImageDraw.Draw(frame).polygon(
                [(x, y), (x, y + 17), (x + 5, y + 13), (x + 12, y + 12)], "black", "white"
            )
        frames.append(frame)
        durations.append(milliseconds)

    def play(ticks):
        for _ in range(ticks):
            client.step()
            film(400)

    leaves = import_file(TREES / "guard_leaves.py")
    with studio_of(TREES / "guard.yaml", leaves=leaves) as studio, client_of(studio.url) as client:
        page = browser.new_page(viewport={"width": 1180, "height": 760})
        page.goto(f"{studio.url}#editor")
        node(page, 0).wait_for()
        client.step(4)
        play(4)
        start, end = point_on(palette_item(page, "delay"), 0.2), point_on(labelled(page, "attack"))
        film(500, start)
        page.mouse.move(*start)
        page.mouse.down()
        for share in (0.15, 0.35, 0.6, 0.85, 1):
            page.mouse.move(*(point := [a + share * (b - a) for a, b in zip(start, end, strict=True)]))
            film(900 if share == 1 else 110, point)
        page.mouse.up()
        page.locator("#node").get_by_label("delay", exact=True).wait_for()
        film(800)
        page.keyboard.type("2\n")
        film(900)
        press(page, "Apply")
        film(800, point_on(page.get_by_role("button", name="Apply")))
        play(9)
        page.close()
    # With one palette for all, each frame holds only what has changed.
    strip = Image.new("RGB", (frames[0].width, frames[0].height * len(frames)))
    for number, frame in enumerate(frames):
        strip.paste(frame, (0, number * frame.height))
    palette = strip.quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(IMAGES / "studio-editing.gif", save_all=True, append_images=rest, duration=durations, loop=0)


def main(chosen):
    for page in PAGES:
        if chosen and page.stem not in chosen:
            continue
        if page.stem == "nodes":
            make_node_reference.main()
        elif page.stem == "studio":
            with chromium() as browser:
                meadow(browser)
                guard(browser)
                ship(browser)
                animation(browser)
        else:
            draw_examples(page)


if __name__ == "__main__":
    main(sys.argv[1:])
