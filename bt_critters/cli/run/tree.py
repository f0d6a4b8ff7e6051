"""`run` for a tree that is not a critter: one agent, ticked with the user's leaves or with stand-ins."""

from __future__ import annotations

import json
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import typer

from bt_critters.agents.agent import Agent
from bt_critters.agents.blackboard import contents, holder_of
from bt_critters.agents.code import Code
from bt_critters.agents.loading import load
from bt_critters.agents.saving.json_values import Codec
from bt_critters.agents.tracing.showing import show
from bt_critters.agents.tracing.trace import DEFAULT_HISTORY, TickTrace
from bt_critters.agents.tree import Tree
from bt_critters.authoring.scenarios.calls import as_objects, events_in
from bt_critters.authoring.syntax import names_read, variables_by_name
from bt_critters.base.documents import parse_document, plain
from bt_critters.base.errors import Error, printable, suggest
from bt_critters.base.files import source_from_text
from bt_critters.cli.progress import progress
from bt_critters.cli.user_code import kinds_in
from bt_critters.compiler.spare_loop import SpareLoop
from bt_critters.drawing.subtrees import Arguments
from bt_critters.language.outline import Place
from bt_critters.language.status import Status
from bt_critters.studio.playing import Play
from bt_critters.studio.stand_ins import StandIns

DEFAULT_TICKS = 20
_MOST_LINES = 200
_SECONDS_BETWEEN_CLEAN_UP_TICKS = 0.01


class _Host:
    """One agent, with the user's leaves or else with stand-ins."""

    def __init__(self, path: Path, code: Code | None, seed: int | None) -> None:
        tree = load(path, code, kinds=kinds_in(code))
        self._stand_ins = None if code else StandIns()
        if self._stand_ins:
            tree = Tree(tree.definition, self._stand_ins.leaves_for(tree.definition))
        # The leaves file may define `make_context()`, for leaves that need `agent.context`.
        make_context = code.members.get("make_context", lambda: None) if code else lambda: None
        context = self._stand_ins.context if self._stand_ins else make_context()
        self.agent: Agent = tree.spawn(context, seed=seed, space=tree.new_space())

    def tick(self, dt: float) -> Status:
        if self._stand_ins:
            # Nothing is made of the play, so a long run need not keep it.
            self._stand_ins.play = Play(0, {})
        return self.agent.tick(dt)

    def tell_of_stand_ins(self) -> None:
        if described := self._stand_ins and self._stand_ins.describe(self.agent.tree):
            listed = ", ".join(f"{it['name']}={it.get('answer') or it['value']}" for it in described)
            print(
                printable(f"With no --leaves, these stand in, and --set changes them: {listed}"),
                file=sys.stderr,
            )

    def writing(self, assignment: str) -> Callable[[], None]:
        """A variable's value is read as on the blackboard of a YAML file."""
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not text:
            raise typer.BadParameter(f"write NAME=VALUE, not {assignment!r}", param_hint="--set")
        tree = self.agent.tree
        variables = variables_by_name(tree.definition)
        stood_in_for = {*tree.plan.leaves, *_context_names(tree)} if self._stand_ins else set()
        if name not in variables:
            if self._stand_ins is None or name not in stood_in_for:
                what = "variable or leaf" if self._stand_ins else "variable"
                raise Error(f"the tree has no {what} `{name}`", suggest(name, [*variables, *stood_in_for]))
            if name.startswith("context."):
                getattr(self._stand_ins.context, name.removeprefix("context."))  # It is known once read.
            return partial(self._stand_ins.set, name, text)
        board, key = holder_of(self.agent, name)
        is_bare_text = isinstance(board[key], str) and not text.startswith(("'", '"'))
        value = text if is_bare_text else plain(parse_document(source_from_text(f"- {text}", "--set")))[0]
        return partial(board.__setitem__, key, as_objects(value) if self._stand_ins else value)

    def sending(self, call: str) -> Callable[[], None]:
        [(event, fields)] = events_in([call], self.agent.tree.definition.events)
        event.pack(fields)
        return partial(self.agent.send, event.name, **fields)


def run_tree(
    path: Path,
    code: Code | None,
    writes: list[str],
    events: list[str],
    steps: int | None,
    seed: int | None,
    dt: float | None,
    as_json: bool,
    explains: bool,
) -> None:
    """Prints a line whenever the agent's answer or action changes, then its variables."""
    if explains and as_json:
        raise typer.BadParameter("it cannot be used with --json", param_hint="--explain")
    host, status = _Host(path, code, seed), None
    agent, steps = host.agent, DEFAULT_TICKS if steps is None else steps
    cues: dict[int, list[Callable[[], None]]] = defaultdict(list)
    for option, texts, prepare in (("--set", writes, host.writing), ("--send", events, host.sending)):
        for text in texts:
            tick, rest = _timed(text, steps, option)
            cues[tick].append(prepare(rest))
    for cue in cues.pop(1, ()):
        cue()
    host.tell_of_stand_ins()
    trace = None if as_json else agent.trace(DEFAULT_HISTORY if explains else 1)
    shown: list[str] = []
    with progress(steps) as advance, SpareLoop() as loop:
        try:
            for done in range(1, steps + 1):
                # Async leaves take real time.
                loop.run_for(1 if dt is None else dt)
                for cue in cues.get(done, ()):
                    cue()
                status = host.tick(1 if dt is None else dt)
                advance(done)
                if trace is None or not trace.active:
                    continue
                if [line := _describe(trace.last, status)] != shown[-1:] or (explains and done in cues):
                    shown.append(line)
                    print(f"{agent.now:>6g}  {line}")
                    if explains:
                        print(textwrap.indent(trace.explain().partition("\n")[2], " " * 10))
                    if len(shown) == _MOST_LINES:
                        print("        ... later ticks are not listed")
                        trace.stop()
        finally:
            own, now = contents(agent.blackboard), agent.now
            groups = {name: contents(agent.groups[name]) for name in agent.tree.definition.all_groups}
            agent.halt()
            while loop.is_used and agent.is_halting:
                loop.run_for(_SECONDS_BETWEEN_CLEAN_UP_TICKS)
                agent.tick(_SECONDS_BETWEEN_CLEAN_UP_TICKS)
    if as_json:
        ended: dict[str, object] = {
            "steps": steps,
            "time": now,
            "status": None if status is None else status.name,
        }
        ended |= {"blackboard": own, "shared": groups.pop("shared")} | ({"groups": groups} if groups else {})
        print(json.dumps(Codec(encode_object=repr, keeps_numpy_types=False).encode(ended, "the agent")))
        return
    values = own | {f"{group}.{name}": it for group, held in groups.items() for name, it in held.items()}
    listed = ", ".join(f"{name} = {show(value)}" for name, value in values.items())
    answer = f", the answer is {status}" if steps else ""
    print(printable(f"After {steps:,} ticks{answer}. {listed}".rstrip()))


def _timed(text: str, steps: int, option: str) -> tuple[int, str]:
    """`5: health=0` is for the fifth tick, and with no number it is for the first."""
    number, colon, rest = text.partition(":")
    if not (colon and number.strip().isdecimal()):
        return 1, text
    if not 1 <= int(number) <= steps:
        message = f"there is no tick {int(number)}, as ticks count from 1 and --steps is {steps}"
        raise typer.BadParameter(message, param_hint=option)
    return int(number), rest.strip()


def _context_names(tree: Tree) -> set[str]:
    read = (name for place in tree.plan.places for name in names_read(place.node))
    return {name for name in read if name.startswith("context.") and name.count(".") == 1}


def _describe(tick: TickTrace, status: Status) -> str:
    """The actions that ran, and whatever else the tree is waiting at."""
    places = [tick.places[index] for index in tick.statuses if not tick.was_barred(index)]
    arguments = Arguments()

    def said(place: Place) -> str:
        values = "" if place.node.name else ", ".join(arguments.of_body(place))
        return "finally " * bool(place.region) + place.node.label + f" ({values})" * bool(values)

    actions = [
        said(place)
        for place in places
        if place.node.kind.family == "action" or (place.index in tick.running and not place.children)
    ]
    return printable(f"{status!s:<8} {', '.join(actions)}".rstrip())
