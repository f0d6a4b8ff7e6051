"""Ties an exception raised during a tick to the author's node, file and line."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from traceback import walk_tb
from types import FrameType, FunctionType, TracebackType

from bt_critters.base.errors import suggest
from bt_critters.compiler.faults import Fault, ValueFault
from bt_critters.compiler.plan import Site

_OWN_MODULES = ("bt_critters.compiler.", "bt_critters.language.")


def blame(sites: Mapping[int, Site], error: BaseException) -> None:
    """Called from a tick's exception handler. A fault of the tree's own is raised as a TickError."""
    traceback = error.__traceback__
    site = traceback and sites.get(traceback.tb_lineno)
    if not traceback or not site or not isinstance(error, Exception):
        return
    frames = [frame for frame, _ in walk_tb(traceback.tb_next)]
    modules = [frame.f_globals.get("__name__", "") for frame in frames]
    if all(module.startswith(_OWN_MODULES) for module in modules) or isinstance(error, ValueFault):
        raise site.error(_as_fault(error)) from None
    point_at(site, error, traceback.tb_next)


def point_at(site: Site, error: BaseException, inner: TracebackType | None) -> None:
    """Give the host's own exception a note that names the node, and a frame on the node's line."""
    position = site.position
    note = f"{position}: raised by {site.description}" if position else f"raised by {site.description}"
    if note not in getattr(error, "__notes__", ()):
        error.add_note(note)
    if position:
        code = _own_frame.__code__.replace(
            co_filename=position.source.name, co_firstlineno=position.line, co_name=site.place.node.label
        )
        error.__traceback__ = TracebackType(inner, FunctionType(code, globals())(), -1, position.line)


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
    if isinstance(error, AttributeError) and error.name and error.obj is not None:
        public = [name for name in dir(error.obj) if not name.startswith("_")]
        fix = suggest(error.name, public, "give the object that attribute, or read another")
    return ValueFault(f"{type(error).__name__}: {error}", fix)
