"""Chooses what goes into a frozen program: all our code, and the large libraries that it may need."""

from __future__ import annotations

import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import Any

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"^\s*(?:from ([\w.]+) import ([\w, ]*)|import ([\w.]+))", re.MULTILINE)


def _names_from(*packages: str) -> set[str]:
    """The public names that these packages define."""
    exports = _IMPORT.findall((_ROOT / "__init__.pyi").read_text(encoding="utf-8"))
    return {names.split()[0] for module, names, _ in exports if module[1:].startswith(packages)}


_STUDIO = {"watch", "studio"}
_PICTURES = {"drawing", "to_dot", *_STUDIO}
_WORLDS = _names_from(
    "worlds",
    "components",
    "brains",
    "critters",
    "bridges.gymnasium",
    "authoring.checks",
    "authoring.scenarios",
)
_WORLDS |= _PICTURES
_CROWDS = {"spawn_many", "compiled", *_names_from("agents.crowd", "agents.space"), *_WORLDS}

# Each goes in only if the program's own code has one of these names. An extra that it imports goes in anyway.
LARGE_LIBRARIES: dict[str, set[str]] = {
    **dict.fromkeys(("numpy", "llvmlite"), _CROWDS),
    "numba": {"compiled", *_WORLDS},
    "pydantic": _WORLDS,
    "networkx": {"to_networkx", *_WORLDS},
    **dict.fromkeys(("matplotlib", "PIL", "graphviz", "pygraphviz"), _PICTURES),
    **dict.fromkeys(("starlette", "uvicorn"), _STUDIO),
    "py_trees": _names_from("bridges.py_trees"),
    **dict.fromkeys(("gymnasium", "pettingzoo"), _names_from("bridges.gymnasium")),
    **{name: set() for name in ("distributed", "pytest", "rich", "typer", "z3")},
}


def add_contents(hook: Any) -> None:
    """`hook` is PyInstaller's PostGraphAPI. Our names load lazily, so it can follow none of them itself."""
    sources = [path for path in _ROOT.rglob("*.py") if path.parent.name not in ("freezing", "visualizer")]
    modules = [".".join(path.relative_to(_ROOT.parent).with_suffix("").parts) for path in sources]
    hook.add_imports(*(module.removesuffix(".__init__") for module in modules if "__main__" not in module))
    hook.add_datas([(str(_ROOT / "__init__.pyi"), "bt_critters")])
    for package, folder in _shipped_folders():
        hook.add_imports(package)
        hook.add_datas([(folder, package.replace(".", "/"))])
    graph = hook.module_graph
    users = {
        name: node for node in graph.iter_graph() if _is_programs_own(node) for name in _names(node.code)
    }
    for match in {found for path in sources for found in _IMPORT.findall(path.read_text(encoding="utf-8"))}:
        module, members = match[0] or match[2], re.findall(r"\w+", match[1])
        for name in sorted(LARGE_LIBRARIES.get(module.partition(".")[0], set()) & users.keys())[:1]:
            # As an import of the program's own, it escapes the rule that keeps it out of ours.
            graph.import_hook(module, users[name], members or None)


def _shipped_folders() -> Iterator[tuple[str, str]]:
    from importlib import import_module

    for name in ("shipped_trees", "shipped_neural", "visualizer"):
        yield f"bt_critters.{name}", import_module(f"bt_critters.{name}").__path__[0]


def _is_programs_own(node: Any) -> bool:
    """A module counts wherever it lies if it imports this package, and otherwise if it is not installed."""
    code = getattr(node, "code", None)
    if code is None or node.identifier.partition(".")[0] == "bt_critters":
        return False
    installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return not str(node.filename).startswith(installed) or "bt_critters" in _names(code)


def _names(code: CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return {part for name in code.co_names for part in name.split(".")}.union(*map(_names, inner))
