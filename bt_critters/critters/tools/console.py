"""A line-by-line console for Critter World, with the commands and output of the course's own."""

from __future__ import annotations

import cmd
import glob
import inspect
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bt_critters.base.errors import Error, printable, suggest
from bt_critters.critters.rules.header import whole_number
from bt_critters.critters.world import CritterWorld
from bt_critters.language.file_kinds import glance


def map_text(world: CritterWorld) -> str:
    """The map, north at the top: `-` is empty, `#` rock, `F` food, and a digit a critter's direction."""
    terrain, critters = world.terrain(), world.table()
    marks = np.full(terrain.shape, ord("-"), np.uint8)
    marks[terrain < 0], marks[terrain > 0] = ord("#"), ord("F")
    marks[critters["y"], critters["x"]] = ord("0") + critters["direction"]
    rows = ("  " * (y % 2) + "   ".join(marks[y, y % 2 :: 2].tobytes().decode()) for y in range(world.height))
    return "\n".join(row.rstrip() for row in reversed(list(rows)))


class Console(cmd.Cmd):
    """`options` are those of CritterWorld.load. `failures` counts the commands that were refused."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__()
        self.failures = 0
        self.interactive = sys.stdin.isatty()
        self.prompt = "critters> " if self.interactive else ""
        self._options = options
        self._world: CritterWorld | None = None

    @property
    def world(self) -> CritterWorld:
        if self._world is None:
            raise Error("there is no world yet; start one with `new` or `load FILE`")
        return self._world

    def run(self) -> None:
        """Take commands until `exit` or the end of the input. At a terminal, Ctrl-C ends only the command."""
        if self.interactive:
            print("Critter World. Type `help` for the commands.")
        while True:
            try:
                return self.cmdloop()
            except KeyboardInterrupt:
                if not self.interactive:
                    raise
                print()

    def onecmd(self, line: str) -> bool:
        if line == "EOF":
            return True
        word, *rest = line.removeprefix("\ufeff").split(None, 1) or [""]
        if not word or word.startswith(("//", "#")):
            return False
        try:
            return bool(self._command(word)("".join(rest).strip()))
        except Error as error:
            self.failures += 1
            sys.stdout.flush()
            print(printable(str(error)), file=sys.stderr)
            return False

    def do_new(self, text: str) -> None:
        """new: start a world of the default size, with random rocks"""
        _arguments(text, "new")
        options = {
            key: value for key, value in self._options.items() if key != "coordinates" and value is not None
        }
        self._world = CritterWorld.scattered(**options)

    def do_load(self, text: str) -> None:
        """load FILE: start again from a world file or a saved world"""
        self.open(*_arguments(text, "load FILE"))

    def open(self, path: Path) -> None:
        self._world = CritterWorld.load(path, **self._options)
        print(f"Loaded {printable(self._world.name)}")

    def do_critters(self, text: str) -> None:
        """critters FILE N: put N copies of a critter on random empty hexes"""
        self.world.add_critters(*_arguments(text, "critters FILE N"))

    def do_step(self, text: str) -> None:
        """step N: advance N steps, or one"""
        self.world.step(*_arguments(text or "1", "step N"))

    def do_info(self, text: str) -> None:
        """info: show the steps so far, the number of critters and the map"""
        _arguments(text, "info")
        print(f"steps: {self.world.steps}\ncritters: {len(self.world.critters)}\n{map_text(self.world)}")

    def do_hex(self, text: str) -> None:
        """hex COLUMN ROW: show what is on a hex"""
        found = self.world.hex(*_arguments(text, "hex COLUMN ROW"))
        if critter := found.critter:
            report = (
                f"Species: {critter.species}\nMemory: {' '.join(map(str, critter.memory))}\n"
                f"Program: {critter.program.rstrip()}\nLast rule: {critter.last_rule_text or 'none'}"
            )
            print(printable(report))
        else:
            print(f"Food: {found.food}" if found.food else found.kind.capitalize())

    def do_save(self, text: str) -> None:
        """save FILE: save the world, for `load` or `bt-critters run` to resume"""
        (path,) = _arguments(text, "save FILE")
        if path.suffix.lower() != ".json":
            raise Error("a saved world is JSON, so end its name with .json")
        if path.is_file() and path.stat().st_size and glance(path) != "saved-critter-world":
            raise Error(f"{path} holds something other than a saved world; choose another name")
        self.world.save(path)

    def do_help(self, text: str) -> None:
        """help: list the commands"""
        for name in [text] if text else _COMMANDS:
            usage, _, purpose = str(inspect.getdoc(self._command(name))).partition(": ")
            print(f"{usage:<18}{purpose}")

    def do_exit(self, text: str) -> bool:
        """exit: leave the console"""
        return True

    def completenames(self, text: str, *_: Any) -> list[str]:
        return [f"{name} " for name in _COMMANDS if name.startswith(text)]

    def completedefault(self, *arguments: Any) -> list[str]:
        """Complete a file name. Readline offers only what follows the last `/` or `-`, as `text`."""
        text, line, _, end = arguments
        typed = line[:end].split(" ", 1)[-1].lstrip()
        paths = glob.glob(glob.escape(typed) + "*")  # noqa: PTH207
        return [path[len(typed) - len(text) :] + "/" * Path(path).is_dir() for path in paths]

    def _command(self, word: str) -> Any:
        name = {"quit": "exit", "?": "help"}.get(word.lower(), word.lower())
        if name not in _COMMANDS:
            raise Error(f"unknown command `{word[:60]}`; {suggest(name, _COMMANDS)}")
        return getattr(self, f"do_{name}")


_COMMANDS = [name.removeprefix("do_") for name in vars(Console) if name.startswith("do_")]


def _arguments(text: str, usage: str) -> list[Any]:
    """The values that `usage` names. A FILE comes first, and may hold spaces."""
    names = usage.split()[1:]
    words = text.rsplit(None, len(names) - 1)
    if len(words) != len(names):
        raise Error(f"write `{usage}`")
    values: list[Any] = []
    for name, word in zip(names, words, strict=True):
        value = Path(os.path.expanduser(word.strip("\"'"))) if name == "FILE" else whole_number(word)  # noqa: PTH111
        if value is None:
            raise Error(f"`{word[:60]}` is not a whole number; write `{usage}`")
        if name == "N" and word.startswith("-"):
            raise Error(f"N cannot be negative in `{usage}`")
        values.append(value)
    return values
