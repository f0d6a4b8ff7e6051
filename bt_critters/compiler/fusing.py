"""Makes one loop of several over the same `near`, in which nothing is worked out twice."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from bt_critters.compiler.values import Const, Op, Query, Temp, Value, Var, Watch, parts_of
from bt_critters.language.variables import VECTORS

_DRAWS = ("random_below", "random_between")


def fused(steps: Sequence[Value]) -> list[Value]:
    """A later loop joins an earlier one if it needs nothing that is worked out from there on."""
    kept: list[Value] = []
    for step in steps:
        source = _searched(step)
        at = next((at for at, it in enumerate(kept) if source and _searched(it) == source), None)
        if at is None or not _is_plain([*kept[at:], step]):
            kept.append(step)
            continue
        first, *between = kept[at:]
        assert isinstance(first, Op) and isinstance(step, Op)  # noqa: PT018
        starts = [it for it in between if _is_early(it)]
        others = [it for it in between if not any(it is start for start in starts)]
        written = {id(it.arguments[0]) for each in (first, *others) for it in parts_of(each) if _is_bind(it)}  # type: ignore[attr-defined]
        if any(id(part) in written for part in parts_of(step)):
            kept.append(step)
            continue
        body = [*first.arguments[3:], *step.arguments[3:]]
        same, known = {id(step.arguments[0]): first.arguments[0]}, dict[Hashable, Value]()
        _without_repeats(
            [it for it in (*kept[:at], *starts) if _is_early(it) and _is_plain(kept)], same, known
        )
        body = _without_repeats(body, same, known)
        kept[at:] = [*starts, replace(first, arguments=(*first.arguments[:3], *body)), *others]
    return kept


def tidied(loop: Op) -> list[Value]:
    """A loop with no repeats, after the readings of vector variables that it would make on each round."""
    if not _is_plain([loop]):
        return [loop]
    body = _without_repeats(loop.arguments[3:], {}, {})
    first = [it for it in body if _is_early(it) and it.arguments[0].is_fixed]  # type: ignore[attr-defined]
    rest = [it for it in body if not any(it is each for each in first)]
    return [*first, replace(loop, arguments=(*loop.arguments[:3], *rest))]


def _is_early(step: Value) -> bool:
    """Whether it only keeps a constant or a vector variable, which cannot fail and needs no other step."""
    match step:
        case Op(name="bind", arguments=(Temp(), value)):
            return isinstance(value, Const) or (isinstance(value, Var) and value.type in VECTORS)
    return False


def _is_bind(value: Value) -> bool:
    return isinstance(value, Op) and value.name == "bind"


def _is_plain(steps: Iterable[Value]) -> bool:
    """Whether their order cannot be seen."""
    parts = (part for step in steps for part in parts_of(step))
    return not any(
        isinstance(it, Query | Watch) or (isinstance(it, Op) and it.name in _DRAWS) for it in parts
    )


def _searched(step: Value) -> Hashable:
    match step:
        case Op(name="each", arguments=(_, Op(name="near") as near, Const(), *_)):
            return _likeness(near)
    return None


def _likeness(value: Value) -> Hashable:
    """Equal for values that must be equal. None for one that may change."""
    match value:
        case Const(value=constant):
            return repr(constant), value.type
        case Var(variable=variable):
            return variable.name, value.shared, value.group
        case Op(name=name, arguments=arguments) if name not in ("bind", "then"):
            parts = tuple(map(_likeness, arguments))
            return None if None in parts else (name, parts)
    return None if isinstance(value, Op) or (isinstance(value, Temp) and not value.is_fixed) else id(value)


def _without_repeats(
    steps: Sequence[Value], same: dict[int, Value], known: dict[Hashable, Value]
) -> list[Value]:
    """`same` has what stands for each Temp that has been left out."""

    def renamed(value: Value) -> Value:
        if isinstance(value, Op):
            return replace(value, arguments=tuple(map(renamed, value.arguments)))
        return same.get(id(value), value)

    kept: list[Value] = []
    for step in steps:
        match step := renamed(step):
            case Op(name="bind", arguments=(Temp(is_fixed=True) as temp, value)) if key := _likeness(value):
                if known.setdefault(key, temp) is not temp:
                    same[id(temp)] = known[key]
                    continue
            case Op(name="when", arguments=(condition, *inside)):
                step = replace(step, arguments=(condition, *_without_repeats(inside, same, dict(known))))
        kept.append(step)
    return kept
