"""Warns of events that nothing listens for, and of listeners that stand where they lose events."""

from __future__ import annotations

from collections.abc import Iterator

from bt_critters.authoring.checks.rehearsal import Rehearsal
from bt_critters.authoring.checks.variables import is_for_the_host, is_in
from bt_critters.authoring.syntax import callee
from bt_critters.base.errors import Findings
from bt_critters.compiler.plan import Plan
from bt_critters.language.nodes import Definition
from bt_critters.language.outline import Place
from bt_critters.language.status import RUNNING, SUCCESS
from bt_critters.nodes.events import on, send, wait_for


def warn_of_unheard_events(definition: Definition, plan: Plan, findings: Findings) -> None:
    """A node with an error may be the missing listener, and so may a tree in a variable."""
    if findings.errors or plan.reception or definition.root.position is None:
        return
    nodes = [place.node for place in plan.places]
    heard = {callee(node) for node in nodes if node.kind in (on, wait_for)}
    for node in nodes:
        if node.kind is send and "to" not in node.fields and callee(node) not in heard:
            message = f"the agent sends `{callee(node)}` to itself, but no node listens for it"
            findings.warn(node.position, message, "add an `on` or a `wait_for`, or name a receiver with `to`")
    used = {callee(node) for node in definition.nodes() if node.kind in (on, wait_for, send)}
    for name, event in definition.events.items():
        is_own = is_in(event.position, definition.root.position.source)
        if name not in used and is_own and not is_for_the_host(event.position):
            fix = "add an `on` or a `wait_for`, remove it, or mark its line with `# for the host`"
            findings.warn(event.position, f"no node listens for the event `{name}`", fix)


def warn_of_missed_events(plan: Plan, rehearsal: Rehearsal, findings: Findings) -> None:
    def takes_time(place: Place) -> bool:
        """A leaf may answer at once, so being able to run is not enough."""
        can_run = plan.reached[place.index] and RUNNING in plan.answers[place.index]
        return can_run and rehearsal.is_slow(place, SUCCESS)

    def misses(listener: Place, step: Place, siblings: list[Place]) -> Iterator[tuple[str, str]]:
        assert step.parent
        kind, event, at = step.parent.node.kind, callee(listener.node), siblings.index(step)
        is_on, is_instant = listener.node.kind is on, RUNNING not in plan.answers[step.index]
        after = filter(takes_time, siblings[at + 1 :])
        if kind.name == "selector" and is_on and (slow := next(after, None)):
            cause = f"`{slow.node.label}` runs, because a `selector` resumes at its running child"
            yield f"loses its events while {cause}", "use a `reactive_selector`"
        if kind.name == "reactive_sequence" and (is_instant or not is_on) and (slow := next(after, None)):
            cause = f"`reactive_sequence` ticks it again, and so halts `{slow.node.label}`"
            yield f"needs a new `{event}` on every tick: {cause}", "use a `sequence`"
        if kind.name == "reactive_selector" and is_on and is_instant and not step.node.when:
            handlers = (each.children[0] for each in map(_inside, siblings[:at]) if each.node.kind is on)
            if (slow := next(filter(takes_time, handlers), None)) and slow.parent:
                cause = f"`{slow.parent.node.label}` above it is handling one of its own"
                yield f"loses its events while {cause}", "put it first, or beside the rest in a `parallel`"
        if kind.name == "sequence" and not is_on:
            loop = step.parent.parent
            can_run = (RUNNING in plan.answers[each.index] for each in siblings if each is not step)
            if loop and loop.node.kind.name in ("repeat", "while") and not any(can_run):
                yield (
                    "takes one event on each tick, and loses any that come with it",
                    "use `on`, which takes all",
                )
            sent = [number for number, each in enumerate(siblings[:at]) if _sends_to_itself(each, event)]
            if sent and (slow := next(filter(takes_time, siblings[sent[-1] + 1 : at]), None)):
                cause = f"if `{slow.node.label}` is still running on the tick after the `send`"
                yield f"misses its event {cause}", "put those two side by side in a `parallel`"

    for listener in plan.places if plan.queues and not findings.errors else ():
        step = _outside(listener) if listener.node.kind in (on, wait_for) else None
        if step and step.parent and plan.reached[listener.index]:
            for fault, fix in misses(listener, step, step.parent.children):
                findings.warn(listener.node.position, f"`{listener.node.heading}` {fault}", fix)


def _only_wraps(place: Place) -> bool:
    return bool(place.subtree) or place.node.kind.cleans_up


def _inside(place: Place) -> Place:
    return _inside(place.children[0]) if _only_wraps(place) else place


def _outside(place: Place) -> Place:
    parent = place.parent
    return _outside(parent) if parent and _only_wraps(parent) and not place.is_clean_up else place


def _sends_to_itself(place: Place, event: str) -> bool:
    return place.node.kind is send and "to" not in place.node.fields and callee(place.node) == event
