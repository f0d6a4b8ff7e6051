"""`run` for a tree that is not a critter: one agent, ticked with the user's leaves."""

from __future__ import annotations

import json
from pathlib import Path

import typer

from bt_critters.agents.agent import Agent
from bt_critters.agents.blackboard import contents, holder_of
from bt_critters.agents.json_values import Codec
from bt_critters.agents.loading import load
from bt_critters.agents.tracing import TickTrace, show
from bt_critters.base.documents import parse_document, plain
from bt_critters.base.errors import FileError, printable
from bt_critters.base.files import source_from_text
from bt_critters.cli.progress import progress
from bt_critters.cli.user_code import import_file, kinds_in, reporting_user_errors
from bt_critters.language.status import Status

DEFAULT_TICKS = 20
_MOST_LINES = 200


def run_tree(
    path: Path,
    first_values: list[str],
    *,
    steps: int | None,
    seed: int | None,
    dt: float | None,
    leaves: Path | None,
    as_json: bool,
) -> None:
    """Prints a line whenever the agent's answer or action changes, then its variables."""
    agent, status, ticks = _spawn(path, leaves, seed), None, 0
    for assignment in first_values:
        _set(agent, assignment)
    trace = None if as_json else agent.trace(history=1)
    shown: list[str] = []
    steps = DEFAULT_TICKS if steps is None else steps
    with reporting_user_errors(leaves and leaves.parent), progress(steps) as advance:
        try:
            while ticks < steps:
                status = agent.tick(1 if dt is None else dt)
                ticks += 1
                advance(ticks)
                if (
                    trace is not None
                    and trace.active
                    and [line := _describe(trace.last, status)] != shown[-1:]
                ):
                    shown.append(line)
                    print(f"{agent.now:>6g}  {line}")
                    if len(shown) == _MOST_LINES:
                        print("        ... later ticks are not listed")
                        trace.stop()
        finally:
            variables = {"blackboard": contents(agent.blackboard), "shared": contents(agent.shared)}
            agent.halt()
    if as_json:
        encoded = {
            group: Codec(encode_object=repr).encode(values, group) for group, values in variables.items()
        }
        print(
            json.dumps(
                {
                    "steps": ticks,
                    "time": agent.now,
                    "status": None if status is None else status.name,
                    **encoded,
                }
            )
        )
        return
    values = {
        **variables["blackboard"],
        **{f"shared.{name}": value for name, value in variables["shared"].items()},
    }
    listed = ", ".join(f"{name} = {show(value)}" for name, value in values.items())
    print(
        printable(f"After {ticks:,} ticks{f', the answer is {status}' if ticks else ''}. {listed}".rstrip())
    )


def _spawn(path: Path, leaves: Path | None, seed: int | None) -> Agent:
    """The leaves file may define `make_context()`, for leaves that need `agent.context`."""
    if leaves is None:
        tree = load(path)
        try:
            return tree.spawn(seed=seed)
        except FileError as error:
            error.add_note("Pass the Python file that defines the leaves: --leaves FILE.py")
            raise
    module = import_file(leaves)
    with reporting_user_errors(leaves.parent):
        context = module.make_context() if hasattr(module, "make_context") else None
    return load(path, module, kinds=kinds_in(module)).spawn(context, seed=seed)


def _set(agent: Agent, assignment: str) -> None:
    """The value is read as on the blackboard of a YAML file."""
    name, _, text = (part.strip() for part in assignment.partition("="))
    if not text:
        raise typer.BadParameter(f"write NAME=VALUE, not {assignment!r}", param_hint="--set")
    board, name = holder_of(agent, name)
    if isinstance(board[name], str) and not text.startswith(("'", '"')):
        board[name] = text
    else:
        board[name] = plain(parse_document(source_from_text(f"{name}: {text}", "--set")))[name]


def _describe(tick: TickTrace, status: Status) -> str:
    nodes = [tick.places[index].node for index in tick.statuses if not tick.was_barred(index)]
    actions = [node.label for node in nodes if node.kind.family == "action"]
    return printable(f"{status!s:<8} {', '.join(actions)}".rstrip())
