import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from bt_critters.base.files import shipped
from bt_critters.cli.user_code import import_file
from tests.studio.harness import PATIENCE, chromium, client_of, find_chromium, studio_of

CAMP = Path(__file__).parents[2] / "examples" / "mining_camp"
SENTRY = """\
name: sentry
blackboard:
  danger: 0
  laps: 0
tree:
  reactive_selector:
    - name: Hide
      when: danger > 5
      do: duck
    - name: Patrol
      sequence:
        - wait: 2
        - set: laps += 1
"""
WALKER = """\
species: walker
memsize: 8
defense: 1
offense: 1
size: 1
energy: 500
posture: 0

PASS = 1 --> mem[7] := mem[7] + 1;
ahead[1] = 0 --> forward;
1 = 1 --> right;
"""
YARD = "name Yard\nsize 9 11\ncritter walker.txt 4 4 0\ncritter walker.txt 0 0 1\nrock 8 2\nfood 2 8 250\n"


@pytest.fixture
def folder(tmp_path):
    """A project with one file of each kind."""
    (home := tmp_path / "project").mkdir()
    for name, text in {"sentry.yaml": SENTRY, "walker.txt": WALKER, "yard.txt": YARD}.items():
        (home / name).write_text(text)
    for name in ("forager_critter.yaml", "forager_brain.yaml"):
        shutil.copy(shipped("neural") / name, home)
    return home


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(folder, stack):
    """Opens a studio on one of the folder's files."""
    return lambda name, **options: stack.enter_context(studio_of(folder / name, **options))


@pytest.fixture
def join(stack):
    """Connects to a studio without a browser."""
    return lambda studio: stack.enter_context(client_of(studio.url))


@pytest.fixture
def camp_studio(folder, start):
    for name in ("world.yaml", "miner.yaml", "parts.yaml"):
        shutil.copy(CAMP / name, folder)
    return start("world.yaml", leaves=import_file(CAMP / "camp.py"))


@pytest.fixture
def camp(camp_studio, join):
    return join(camp_studio)


@pytest.fixture(scope="module")
def browser():
    if not find_chromium() and os.environ.get("CI") != "true":
        pytest.skip("needs Chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, stack):
    """Opens a page, which closes before its studio does. Any console error fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE * 500)
    context, errors = browser.new_context(viewport={"width": 1280, "height": 720}), []
    context.set_default_timeout(PATIENCE * 500)
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    context.on("weberror", lambda failure: errors.append(str(failure.error)))

    def open_page(studio, view="", prepare=lambda page: None):
        prepare(page := context.new_page())
        page.goto(f"{getattr(studio, 'url', studio)}#{view}")
        page.locator("body[data-view]").wait_for()
        return page

    open_page.errors = errors
    yield open_page
    context.close()
    assert errors == []
