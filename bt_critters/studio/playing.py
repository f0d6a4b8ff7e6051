"""What has been played with the stand-ins, kept so that it can be saved as a scenario."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bt_critters.authoring.scenarios.format import FORMAT_VERSION
from bt_critters.base.errors import Error
from bt_critters.language.yaml.writer import spell_data
from bt_critters.studio.editing.splices import Piece, Text
from bt_critters.studio.folder import Folder

MAX_PLAYED_TICKS = 2000


@dataclass
class Turn:
    """One tick. `setting` has what the user had chosen, under the keys of a scenario's step."""

    written: dict[str, Any] = field(default_factory=dict)
    sent: list[dict[str, Any]] = field(default_factory=list)
    setting: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Each run of an action, with its name.
    ran: dict[object, str] = field(default_factory=dict)
    halted: list[str] = field(default_factory=list)
    status: str = ""
    variables: dict[str, Any] = field(default_factory=dict)


class Play:
    """`turn` is the coming tick. Once there is a `flaw`, no scenario could repeat what has happened."""

    def __init__(self, seed: int, variables: dict[str, Any]) -> None:
        self.seed, self.first_variables = seed, variables
        self.turns: list[Turn] = []
        self.turn, self.flaw = Turn(), ""

    def end_turn(self) -> None:
        if len(self.turns) >= MAX_PLAYED_TICKS:
            self.flaw = f"this play is over the limit of {MAX_PLAYED_TICKS:,} ticks"
        if not self.flaw:
            self.turns.append(self.turn)
        self.turn = Turn()

    def steps(self) -> Iterator[dict[str, Any]]:
        """A step for each stretch of ticks in which the user changed nothing."""
        stretches: list[list[Turn]] = []
        for turn in self.turns:
            if not stretches or turn.written or turn.sent or turn.setting != stretches[-1][0].setting:
                stretches.append([])
            stretches[-1].append(turn)
        before = Turn(variables=self.first_variables)
        for turns in stretches:
            first, last = turns[0], turns[-1]
            step = {"set": first.written, "send": first.sent} | {
                key: _changed(before.setting.get(key, {}), it) for key, it in first.setting.items()
            }
            expected = {
                "status": last.status,
                "actions": list({run: name for turn in turns for run, name in turn.ran.items()}.values()),
                "halted": [name for turn in turns for name in turn.halted],
                "variables": _changed(before.variables | first.written, last.variables),
            }
            step = {key: value for key, value in step.items() if value}
            expect = {key: value for key, value in expected.items() if value or key == "actions"}
            yield step | ({"ticks": len(turns)} if len(turns) > 1 else {}) | {"expect": expect}
            before = last


def save_scenario(play: Play, name: str, tree: Path, folder: Folder, main: str | None = None) -> Path:
    """It goes at the end of the tree's scenario file, which is made if there is none."""
    if play.flaw or not play.turns:
        raise Error(
            f"{play.flaw}; press Restart, and play it again"
            if play.flaw
            else "nothing has been played yet; press Step or Run"
        )
    if not (name := name.strip()):
        raise Error("the scenario needs a name")
    lines = [f"name: {spell_data(name)}", f"seed: {play.seed}", "steps:"]
    for step in play.steps():
        lines += [
            f"  {'-' if at == 0 else ' '} {key}: {spell_data(_plain(it))}"
            for at, (key, it) in enumerate(step.items())
        ]
    path = tree.with_name(f"{tree.stem}.scenario.yaml")
    old = folder.read(path) if path.exists() else None
    chosen = f"main: {spell_data(main)}\n" if main else ""
    text = Text(old or f"format: {FORMAT_VERSION}\ntree: {spell_data(tree.name)}\n{chosen}\nscenarios:\n")
    if ((entry := text.root.word("main")) and entry.value.text) != (main or None):
        raise Error(f"{path.name} is for another tree of this file; rename it first")
    if shared := [word for word in ("set", "dt") if text.root.word(word)]:
        raise Error(
            f"`{shared[0]}` at the top of {path.name} would change this scenario; move it into the others"
        )
    if (scenarios := text.root.word("scenarios")) is None:
        text = text.inserted((), len(text.root.entries), Piece(""), "scenarios")
    route = (scenarios.name if scenarios else "scenarios",)
    new = text.inserted(route, len(text.at(route).entries), Piece("\n".join(lines))).text
    if old is None:
        return folder.create(str(path), new)
    folder.update(path, old, new)
    return path


def _changed(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in new.items() if name not in old or old[name] != value}


def _plain(value: Any) -> Any:
    if isinstance(value, SimpleNamespace):
        value = vars(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
