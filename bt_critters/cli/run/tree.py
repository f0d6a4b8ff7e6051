"""`run` for a tree that is not a critter: one agent, ticked with the user's leaves."""

from __future__ import annotations

import json
from pathlib import Path

import typer

from bt_critters.agents.agent import Agent
from bt_critters.agents.blackboard import contents, holder_of
from bt_critters.agents.code import Code
from bt_critters.agents.json_values import Codec
from bt_critters.agents.loading import load
from bt_critters.agents.tracing import TickTrace, show
from bt_critters.base.documents import parse_document, plain
from bt_critters.base.errors import FileError, printable
from bt_critters.base.files import source_from_text
from bt_critters.cli.progress import progress
from bt_critters.cli.user_code import kinds_in
from bt_critters.language.status import Status

DEFAULT_TICKS = 20
_MOST_LINES = 200


def run_tree(
    path: Path,
    code: Code | None,
    first_values: list[str],
    steps: int | None,
    seed: int | None,
    dt: float | None,
    as_json: bool,
) -> None:
    """Prints a line whenever the agent's answer or action changes, then its variables."""
    agent, status = _spawn(path, code, seed), None
    for assignment in first_values:
        _set(agent, assignment)
    trace = None if as_json else agent.trace(history=1)
    shown: list[str] = []
    steps = DEFAULT_TICKS if steps is None else steps
    with progress(steps) as advance:
        try:
            for done in range(1, steps + 1):
                status = agent.tick(1 if dt is None else dt)
                advance(done)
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
            own, shared = contents(agent.blackboard), contents(agent.shared)
            agent.halt()
    if as_json:
        ended: dict[str, object] = {
            "steps": steps,
            "time": agent.now,
            "status": None if status is None else status.name,
        }
        ended |= {"blackboard": own, "shared": shared}
        print(json.dumps(Codec(encode_object=repr, keeps_numpy_types=False).encode(ended, "the agent")))
        return
    values = own | {f"shared.{name}": value for name, value in shared.items()}
    listed = ", ".join(f"{name} = {show(value)}" for name, value in values.items())
    answer = f", the answer is {status}" if steps else ""
    print(printable(f"After {steps:,} ticks{answer}. {listed}".rstrip()))


def _spawn(path: Path, code: Code | None, seed: int | None) -> Agent:
    """The leaves file may define `make_context()`, for leaves that need `agent.context`."""
    tree = load(path, code, kinds=kinds_in(code))
    if code:
        return tree.spawn(code.members.get("make_context", lambda: None)(), seed=seed)
    try:
        return tree.spawn(seed=seed)
    except FileError as error:
        error.add_note("Pass the Python file that defines the leaves: --leaves FILE.py")
        raise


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
