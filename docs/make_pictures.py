"""Remakes the pictures of the README and the manual: `python -m docs.make_pictures [PAGE...]`.

A page's picture `images/PAGE/NAME` is the file of that name which its examples make, or else the diagram of
their tree `NAME.yaml`. The studio's pictures need Chromium.
"""

import re
import shutil
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import bt_critters as bt
from bt_critters.cli.user_code import import_file
from bt_critters.drawing.render import save_diagram
from bt_critters.drawing.tree_diagram import tree_dot
from bt_critters.drawing.world_map import save_map
from docs import make_node_reference
from tests.drawing.trees import random_tree
from tests.studio.harness import chromium, client_of, studio_of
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
def screenshot(browser, studio, name, size=(1280, 720), theme="light"):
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
        for key, _ in client.until(lambda state: state["roster"]["query"])["roster"]["agents"]:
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
            page.locator('.place[data-place="5"]').click()
        client.step()
        with screenshot(browser, studio, "studio-editor.png", theme="dark") as page:
            page.get_by_role("button", name="Editor").click()
            page.locator('.place[data-place="2"]').click()
            page.wait_for_timeout(SETTLING_MILLISECONDS)
            page.keyboard.press("End")
            page.keyboard.type(" and ene")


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
        else:
            draw_examples(page)


if __name__ == "__main__":
    main(sys.argv[1:])
