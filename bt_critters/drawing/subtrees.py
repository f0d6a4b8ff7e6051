"""What a picture says of subtrees: their arguments' values, and which uses need not be drawn again."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from typing import TYPE_CHECKING

from bt_critters.authoring.syntax import under
from bt_critters.base.errors import Error, suggest
from bt_critters.language.expressions import Expression, call_parts, dotted_name
from bt_critters.language.kinds import WHEN, Form
from bt_critters.language.nodes import Node, spell
from bt_critters.language.outline import Place

if TYPE_CHECKING:
    from bt_critters.agents.tracing.trace import TickTrace

# An argument that is handed down through many subtrees may double in length at each.
_MOST_PARTS_SPELT_OUT = 12


class Folding:
    """Which places' children are hidden. `folded` has places, and names of nodes or subtrees.

    With `once`, the first of several like uses stands for them all, but for those that `tick` touched.
    """

    def __init__(
        self,
        root: Place,
        folded: Collection[int | str] = (),
        once: bool = False,
        tick: TickTrace | None = None,
    ) -> None:
        places = [root, *under(root)]
        self._folded = {each for each in folded if isinstance(each, int)}
        for name in (each for each in folded if isinstance(each, str)):
            self._folded |= _named(name, places)
        self._repeats: dict[int, Place] = {}
        self._uses: Counter[int] = Counter()
        if once:
            self._find_repeats(root, {}, tick.reached | tick.halted if tick else set())

    def hides_children(self, place: Place) -> bool:
        return bool(place.children) and (place.index in self._folded or place.index in self._repeats)

    def stands_for_others(self, place: Place) -> bool:
        """Whether it lies in a subtree that is drawn for several uses, whose arguments may differ."""
        return bool(self._uses) and any(self._uses[above.index] for above in place.lineage[:-1])

    def remark(self, place: Place) -> str:
        if place.index in self._repeats:
            return "drawn at its first use"
        if self.hides_children(place):
            return f"+ {sum(1 for _ in under(place)):,} folded"
        return f"drawn for all {self._uses[place.index] + 1:,} uses" if self._uses[place.index] else ""

    def pooled(self, visits: Mapping[int, int], places: list[Place]) -> Mapping[int, int]:
        """The visits of a subtree that is drawn once are those of all its uses."""
        pooled = Counter(visits)
        for index, first in reversed(self._repeats.items()):
            for hidden, drawn in zip(under(places[index]), under(first), strict=True):
                pooled[drawn.index] += pooled.pop(hidden.index, 0)
        return pooled

    def _find_repeats(self, place: Place, firsts: dict[tuple[int, ...], Place], touched: set[int]) -> None:
        if place.index in self._folded:
            return
        if place.subtree and place.index not in touched:
            # Uses that are passed different subtrees have different nodes.
            first = firsts.setdefault(tuple(id(each.node) for each in under(place)), place)
            if first is not place:
                self._repeats[place.index] = first
                self._uses[first.index] += 1
                return
        for child in place.children:
            self._find_repeats(child, firsts, touched)


def _named(name: str, places: list[Place]) -> set[int]:
    by_name = defaultdict(set)
    for place in places:
        for each in filter(None, (place.node.name, place.subtree.name if place.subtree else None)):
            by_name[each].add(place.index)
    if name not in by_name:
        fix = suggest(name, by_name, "give the node a `name`")
        raise Error(f"the tree has no node or subtree named `{name}` to fold", fix)
    return by_name[name]


class Arguments:
    """Says what each parameter that a node mentions is at that use, as in `windup is 0.5`."""

    def __init__(self) -> None:
        self._given: dict[int, dict[str, ast.AST]] = {}
        self._assigned: dict[str, set[str]] = {}

    def of_guard(self, place: Place) -> list[str]:
        return self._mentioned(place, filter(None, [place.node.when]))

    def of_body(self, place: Place) -> list[str]:
        fields = place.node.fields.items()
        return self._mentioned(
            place, (it for key, it in fields if key != WHEN.key and type(it) is Expression)
        )

    def _mentioned(self, place: Place, expressions: Iterable[Expression]) -> list[str]:
        use, scope = self._scope(place)
        if use is None or not scope or (place.names_bound and place.node.kind.form is Form.CALL):
            return []
        parts = [part for each in expressions for part in ast.walk(each.syntax)]
        called = {part.func for part in parts if isinstance(part, ast.Call) and not place.subtree}
        if place.node.kind.form is Form.CALL and not place.subtree:
            called.add(place.node.value.syntax)
        names = dict.fromkeys(part.id for part in parts if isinstance(part, ast.Name) and part not in called)
        return [
            f"{name} {'starts as' if self._is_own_copy(use, name, scope[name]) else 'is'} {text}"
            for name in names
            if name in scope and (text := _spelt(scope[name])) != name
        ]

    def _scope(self, place: Place) -> tuple[Place | None, dict[str, ast.AST]]:
        """The use that a place lies in, and the arguments that no loop's item or event's field hides."""
        hidden: set[str] = set()
        above = place.parent
        while above and not above.subtree:
            hidden.update(above.names_bound)
            above = above.parent
        if above is None:
            return None, {}
        if above.index not in self._given:
            self._given[above.index] = self._arguments(above)
        return above, {name: it for name, it in self._given[above.index].items() if name not in hidden}

    def _arguments(self, use: Place) -> dict[str, ast.AST]:
        assert use.subtree
        assert use.call
        _, positional, keywords = call_parts(use.call.syntax)
        given = dict(zip(use.subtree.params, positional, strict=False)) | keywords
        caller, scope = self._scope(use.call.place)
        outer = _Substitution(
            {k: it for k, it in scope.items() if caller and not self._is_own_copy(caller, k, it)}
        )
        defaults = {name: default.syntax for name, default in use.subtree.params.items() if default}
        return defaults | {name: outer.visit(deepcopy(syntax)) for name, syntax in given.items()}

    def _is_own_copy(self, use: Place, name: str, argument: ast.AST) -> bool:
        """Whether the subtree changes this parameter, and that is no variable of its caller's."""
        assert use.subtree
        if use.subtree.name not in self._assigned:
            self._assigned[use.subtree.name] = _assigned(use.subtree.root)
        return not dotted_name(argument) and name in self._assigned[use.subtree.name]


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, ast.AST]) -> None:
        self._values = values

    def visit_Name(self, name: ast.Name) -> ast.AST:
        value = self._values.get(name.id, name)
        return value if sum(1 for _ in ast.walk(value)) <= _MOST_PARTS_SPELT_OUT else name


def _assigned(root: Node) -> set[str]:
    statements = (node.value.syntax for node in root.walk() if node.kind.form is Form.ASSIGNMENTS)
    names = (part for each in statements for part in ast.walk(each) if isinstance(part, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _spelt(syntax: ast.AST) -> str:
    if isinstance(syntax, ast.Constant) and not isinstance(syntax.value, str):
        return spell(syntax.value)
    return ast.unparse(syntax)
