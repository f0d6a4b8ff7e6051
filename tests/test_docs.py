"""Runs the examples in the README and the manual, page by page and in order."""

import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import bt_critters as bt
from bt_critters.cli.app import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
FILE_LINE = re.compile(r"(?:#|//|<!--) file: (\S+).*\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        run_examples(page)
    finally:
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(tmp_path)):
                del sys.modules[name]


def run_examples(page):
    """Runs them in the working folder, and gives the names that they leave."""
    for folder in ("trees", "neural", "examples"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    namespace = {"__name__": "__main__"}
    for _, language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        run_block(language, textwrap.dedent(block), namespace, page)
    return namespace


def run_block(language, block, namespace, page):
    if named := FILE_LINE.match(block):
        Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
        Path(named[1]).write_text(block[named.end() :], encoding="utf-8")
    elif language == "python":
        exec(compile(block, f"<example in {page.name}>", "exec"), namespace)
    elif language == "yaml" and re.search("^tree:", block, re.MULTILINE):
        bt.loads(block)
    elif language == "console":
        for arguments in re.findall(r"^\$ bt-critters (.*)", block, re.MULTILINE):
            command = f"{shlex.quote(sys.executable)} -m bt_critters {arguments}"
            done = subprocess.run(
                command, shell=True, capture_output=True, text=True, stdin=subprocess.DEVNULL
            )
            assert done.returncode == 0, f"bt-critters {arguments}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_lists_every_name_and_command():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")))
    assert {*bt.__all__, *COMMANDS} - listed == set()


def test_the_limits_page_lists_every_limit():
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "bt_critters").rglob("*.py"))
    limits = {name for source in sources for name in re.findall(r"^MAX_\w+", source, re.MULTILINE)}
    listed = set(re.findall(r"MAX_\w+", (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")))
    assert (limits - listed, listed - limits) == (set(), set())
