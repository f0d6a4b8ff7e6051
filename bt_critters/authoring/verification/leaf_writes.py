"""Reads a leaf's compiled code for the variables that it may write. In doubt, it says that it may."""

from __future__ import annotations

import dis
import inspect
import sysconfig
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType

from bt_critters.language.variables import Variable

_NOT_THE_HOSTS = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), str(Path(__file__).parents[2]))
_BOARDS = {"blackboard", "shared", "groups"}
_WRITES_BY_NAME = {"setattr", "__setattr__", "__setitem__", "setitem", "exec", "eval"}
_CHANGES_A_LIST = {"append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort", "shuffle"}


def written_by(leaf: object, variables: Mapping[str, Variable], passed: Collection[str]) -> set[str]:
    """It follows the host's functions that the leaf names. `passed` are the variables that it is given."""
    stored: set[object] = set()
    named: set[object] = set()
    has_any_key = changes_items = False
    for code in _codes(leaf, _package_of(leaf.func if isinstance(leaf, partial) else leaf), set()):
        named.update(code.co_names, (it for it in code.co_consts if isinstance(it, str)))
        for before, step in pairwise(dis.get_instructions(code)):
            is_item = step.opname in ("STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE")
            key = before.argval if is_item and before.opname == "LOAD_CONST" else None
            if step.opname == "STORE_ATTR" or isinstance(key, str):
                stored.add(key or step.argval)
            elif is_item:
                changes_items, has_any_key = True, has_any_key or key is None
            elif step.opname == "STORE_FAST":
                changes_items |= before.argrepr in ("+=", "*=")
    if named & _BOARDS and (has_any_key or named & _WRITES_BY_NAME):
        return set(variables)
    changes_items |= bool(named & _CHANGES_A_LIST)
    return {
        name
        for name, it in variables.items()
        if it.name in stored or (it.type.item and changes_items and (it.name in named or name in passed))
    }


def _package_of(target: object) -> str:
    return str(getattr(target, "__module__", "")).partition(".")[0]


def _codes(target: object, package: str, seen: set[int]) -> Iterator[CodeType]:
    """Installed code is left out, unless it is of the leaf's own `package`."""
    if id(target) in seen:
        return
    seen.add(id(target))
    reached: list[object] = []
    if isinstance(target, FunctionType):
        reached += [vars(target).get("__wrapped__"), *map(_contents, target.__closure__ or ())]
        if _package_of(target) == package or not target.__code__.co_filename.startswith(_NOT_THE_HOSTS):
            codes = list(_nested(target.__code__))
            yield from codes
            names, held = {name for code in codes for name in code.co_names}, target.__globals__
            # A method's class is not known, so each that has one of its name is taken.
            owners = [held, *(vars(it) for it in held.values() if isinstance(it, type | ModuleType))]
            reached += [owner[name] for owner in owners for name in names if name in owner]
    elif isinstance(target, partial):
        reached += [target.func, *target.args, *target.keywords.values()]
    elif isinstance(target, MethodType):
        reached += [target.__func__, type(target.__self__)]
    elif isinstance(target, type):
        reached += [member for base in target.__mro__[:-1] for member in vars(base).values()]
    elif isinstance(target, staticmethod | classmethod | property):
        reached += [getattr(target, key, None) for key in ("__func__", "fget", "fset")]
    elif callable(target) and not inspect.isroutine(target):
        reached += [type(target), *getattr(target, "__dict__", {}).values()]
    for each in reached:
        yield from _codes(each, package, seen)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _contents(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # Its variable has no value yet.
        return None
