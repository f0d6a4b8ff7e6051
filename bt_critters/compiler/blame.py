"""Ties an exception raised during a tick to the author's node, file and line."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping
from traceback import walk_tb
from types import FrameType, FunctionType, TracebackType
from typing import Any

from bt_critters.base.errors import TickError, suggest
from bt_critters.compiler.faults import Fault, ValueFault, no_such_variable
from bt_critters.compiler.plan import Rescue, Site
from bt_critters.compiler.python.host_objects import Shown
from bt_critters.language.nodes import Definition
from bt_critters.language.variables import convert

_OWN_FAULTS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_OWN_MODULES = ("bt_critters.compiler.", "bt_critters.language.")


class RaisedBy(str):
    """The note that the host's exception is given. `node` describes the one that raised it."""

    node: str


def blame(definition: Definition, sites: Mapping[int, Site], error: BaseException) -> None:
    """Called from a tick's exception handler. A fault of the tree's own is raised as a TickError."""
    traceback = _in_generated_code(error)
    site = traceback and sites.get(traceback.tb_lineno)
    if not traceback or not site or not isinstance(error, Exception):
        return
    frames = [frame for frame, _ in walk_tb(traceback.tb_next)]
    modules = [frame.f_globals.get("__name__", "") for frame in frames]
    if all(module.startswith(_OWN_MODULES) for module in modules) or isinstance(error, ValueFault):
        is_about_a_value = isinstance(error, TypeError | ValueError | ValueFault)
        misfit = is_about_a_value and _misfit(definition, site, traceback.tb_frame.f_locals["agent"])
        raise site.error(misfit or _as_fault(error)) from None
    point_at(site, error, traceback.tb_next)


def rescued(sites: Mapping[int, Site], rescue: Rescue, error: Exception) -> Shown | None:
    """Says what was raised and where, if `rescue` is to catch it. The tree's own faults are never caught."""
    traceback = _in_generated_code(error)
    site = traceback and sites.get(traceback.tb_lineno)
    if not traceback or not site or rescue.place not in site.place.lineage or isinstance(error, ValueFault):
        return None
    # A tree in a variable has a handler of its own, which has already made a TickError of its fault.
    if site.place.has_guest and isinstance(error, TickError):
        return None
    is_own = all(
        frame.f_globals.get("__name__", "").startswith(_OWN_MODULES)
        for frame, _ in walk_tb(traceback.tb_next)
    )
    if (is_own and isinstance(error, _OWN_FAULTS)) or not any(
        it.__name__ in rescue.names for it in type(error).__mro__
    ):
        return None
    inner = [note.node for note in getattr(error, "__notes__", ()) if isinstance(note, RaisedBy)]
    in_guest = f"{inner[-1]} under " if inner and site.place.has_guest else ""
    return Shown(f"{error!r} from {in_guest}`{site.place.node.heading}`")


def _in_generated_code(error: BaseException) -> TracebackType | None:
    """The innermost entry of the tick that is handling `error`, or of its routines."""
    traceback = error.__traceback__
    while traceback and (inner := traceback.tb_next) and inner.tb_frame.f_code.co_name.startswith("routine_"):
        if inner.tb_frame.f_globals is not traceback.tb_frame.f_globals:
            break
        traceback = inner
    return traceback


def point_at(site: Site, error: BaseException, inner: TracebackType | None) -> None:
    """Give the host's own exception a note that names the node, and a frame on the node's line."""
    position = site.position
    note = RaisedBy(
        f"{position}: raised by {site.description}" if position else f"raised by {site.description}"
    )
    note.node = site.description
    if note not in getattr(error, "__notes__", ()):
        error.add_note(note)
    if position:
        code = _own_frame.__code__.replace(
            co_filename=position.source.name, co_firstlineno=position.line, co_name=site.place.node.label
        )
        error.__traceback__ = TracebackType(inner, FunctionType(code, globals())(), -1, position.line)


def _misfit(definition: Definition, site: Site, agent: Any) -> ValueFault | None:
    """The fault of a variable that is named at or above the site, and holds a value of another type."""
    nodes = [place.node for place in site.place.lineage]
    texts = [site.expression, *(node.heading for node in reversed(nodes))]
    for word in re.findall(rf"(?:(?:{'|'.join(definition.all_groups)})\.)?\w+", " ".join(map(str, texts))):
        group, _, name = word.rpartition(".")
        board = agent.groups[group] if group else agent.blackboard
        variables = definition.all_groups[group] if group else definition.blackboard
        if name in variables:
            try:
                convert(board[name], variables[name].type)
            except ValueError as error:
                fix = "write only values of that type to it, or declare another (0.0 makes a float)"
                return ValueFault(f"`{word}` was given a value of the wrong type: {error}", fix)
    return None


def _own_frame() -> FrameType | None:
    return inspect.currentframe()


def _as_fault(error: Exception) -> ValueFault:
    if isinstance(error, ValueFault):
        return error
    if isinstance(error, ZeroDivisionError):
        return Fault.DIVISION_BY_ZERO.error()
    if isinstance(error, OverflowError):
        return Fault.UNDEFINED.error()
    if isinstance(error, IndexError):
        return Fault.INDEX.error()
    fix = "check the values that it reads, and test for null first"
    if isinstance(error, AttributeError) and type(error.obj).__name__ == "Blackboard":
        return no_such_variable(str(error.name))
    if isinstance(error, AttributeError) and error.name and error.obj is not None:
        public = [name for name in dir(error.obj) if not name.startswith("_")]
        fix = suggest(error.name, public, "give the object that attribute, or read another")
    return ValueFault(f"{type(error).__name__}: {error}", fix)
