"""Remakes every picture in the README and the manual: `python -m docs.make_pictures`. It needs Chromium."""

import shutil
import textwrap
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import bt_critters as bt
from bt_critters.cli.user_code import import_file
from bt_critters.drawing.render import save_diagram
from bt_critters.drawing.tree_diagram import tree_dot
from docs import make_node_reference
from tests.drawing.trees import random_tree
from tests.studio.harness import chromium, client_of, studio_of
from tests.test_docs import BLOCK, ROOT, run_block

IMAGES, TREES = ROOT / "docs" / "images", ROOT / "trees"
SETTLING_MILLISECONDS = 1500


@contextmanager
def examples_of(page, pictures=".svg"):
    """Runs a page's examples in a scratch folder, and stays there."""
    with TemporaryDirectory() as folder, chdir(folder):
        for name in ("trees", "neural", "examples"):
            shutil.copytree(ROOT / name, name)
        namespace = {"__name__": "__main__"}
        for _, language, block in BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
            run_block(language, textwrap.dedent(block).replace(".svg", pictures), namespace, Path(page))
        yield


def diagrams():
    with examples_of("README.md"):
        bt.load("guard.yaml").draw(IMAGES / "readme.png", title=False, legend=False)
    with examples_of("docs/tutorial.md", ".png"):
        for drawn, kept in (("guard", "tree"), ("tick", "tick"), ("coverage", "coverage")):
            shutil.copy(f"{drawn}.png", IMAGES / "tutorial" / f"{kept}.png")
    with examples_of("docs/diagrams.md"):
        for name in ("guard.svg", "ogre.svg", "tick.svg", "visits.svg"):
            shutil.copy(name, IMAGES)
        shutil.copy("world.png", IMAGES / "map.png")
    bt.load(TREES / "critters" / "predator.txt").draw(IMAGES / "predator.svg")
    save_diagram(tree_dot(random_tree(60, seed=4), layout="columns"), IMAGES / "columns.svg")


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


def main():
    make_node_reference.main()
    diagrams()
    with chromium() as browser:
        meadow(browser)
        guard(browser)


if __name__ == "__main__":
    main()
