"""A behaviour tree as a Graphviz diagram. docs/studio-reference.md lists its ids and classes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING, get_args

from bt_critters.base.errors import Error, suggest
from bt_critters.drawing import captions
from bt_critters.drawing.boxes import (
    BADGE,
    BARE,
    BOLD,
    HEADING,
    PLAIN,
    SMALL,
    SMALL_BOLD,
    TAG,
    WRAP_COLUMNS,
    Box,
    BoxShape,
    Line,
    fit,
    wrapped,
)
from bt_critters.drawing.canvas import ARROW_LENGTH, Backdrop, Drawing, Edge, Inset, to_dot
from bt_critters.drawing.geometry import around
from bt_critters.drawing.style import Paint, ThemeName, blend, theme_named
from bt_critters.drawing.subtrees import Arguments, Folding
from bt_critters.drawing.tree_colours import (
    CLEAN_UP_HUE,
    FAMILY_LOOKS,
    ByFamily,
    ByTick,
    ByVisits,
    Colouring,
    Look,
    badge,
)
from bt_critters.drawing.tree_layout import Figure, Layout, lay_out
from bt_critters.language.kinds import Form
from bt_critters.language.nodes import Definition, Node
from bt_critters.language.outline import Place, outline
from bt_critters.nodes import leaves

if TYPE_CHECKING:
    from bt_critters.agents.tracing.trace import TickTrace

# The shape says what these are, so their nodes show only what follows the key.
_UNSPOKEN_MEANINGS = (leaves.check.lower, leaves.do.lower, leaves.set_variables.lower)
_RULE_GUARD = BoxShape("box", "rounded,filled")
_RULE_COLUMNS = 56
_SMALL_COLUMNS = 34
_MOST_STEPS_IN_A_ROW = 4
_MARGIN = 22
_BADGE_OVERHANG = 6
_LEAST_LEGEND_WIDTH = 420


def tree_dot(
    definition: Definition,
    *,
    tick: TickTrace | None = None,
    visits: Mapping[int, int] | None = None,
    layout: Layout = "auto",
    theme: ThemeName = "light",
    folded: Collection[int | str] = (),
    subtrees_once: bool = False,
    brains: bool = False,
    title: bool = True,
    legend: bool = True,
) -> str:
    """The diagram in Graphviz's language, with every position worked out.

    `tick` colours it by one tick's answers, and `visits` by a count for each place.
    `folded` holds the places, or names, whose children are hidden. With `subtrees_once`, a subtree is drawn
    only at its first use. `brains` shows the network of each `brain` node.
    """
    if layout not in get_args(Layout):
        raise Error(f"there is no layout `{layout}`; {suggest(layout, get_args(Layout))}")
    if tick is not None and visits is not None:
        raise Error("a diagram is coloured by `tick` or by `visits`; pass only one")
    colours = theme_named(theme)
    places = outline(definition)
    folding = Folding(places[0], folded, subtrees_once, tick)
    colouring: Colouring = ByFamily(colours)
    if tick is not None:
        colouring = ByTick(colours, tick)
    elif visits is not None:
        colouring = ByVisits(colours, folding.pooled(visits, places))
    diagram = TreeDiagram(places[0], colouring, folding, brains)
    return to_dot(diagram.drawing(layout, definition.name if title else "", legend), colours)


class TreeDiagram:
    """A tree's boxes, which one call of `drawing` places. The fields of a sketch's nodes are only text."""

    def __init__(
        self,
        root: Place,
        colouring: Colouring,
        folded: Collection[int] | Folding,
        brains: bool = False,
        is_sketch: bool = False,
    ) -> None:
        self._is_sketch = is_sketch
        self._colouring, self._theme = colouring, colouring.theme
        self._folding = folded if isinstance(folded, Folding) else Folding(root, folded)
        self._arguments, self._brains = Arguments(), brains
        self._shown: dict[Figure, tuple[Place, Look]] = {}
        self._insets: dict[Figure, Inset] = {}
        self._root = self._figure(root)

    def drawing(self, layout: Layout, title: str = "", legend: bool = False) -> Drawing:
        theme = self._theme
        ink = Paint(theme.paper, theme.paper, theme.ink)
        heading = [Box("title", wrapped(title, HEADING, 80), BARE, ink, "title")] if title else []
        key = self._key() if legend else []
        # Siblings share a stretch of line, and Graphviz draws lines in the order of their nodes.
        faintest_first = sorted(self._shown, key=lambda figure: self._shown[figure][1].line_width)
        boxes = [box for figure in faintest_first for box in figure.boxes]
        boxes += [figure.body for figure in self._insets]
        fit([*boxes, *heading, *(box for box in key if box.lines)])
        tree = lay_out(self._root, layout)
        marks = self._marks()
        for box in heading:
            box.x, box.y = box.width / 2, -_MARGIN - box.height / 2
        _arrange_key(key, max(tree.width, _LEAST_LEGEND_WIDTH), tree.bottom + _MARGIN * 1.6)
        extras = marks + heading + key
        return Drawing(
            around([tree, *(box.area for box in extras)]),
            boxes + extras,
            list(self._edges()),
            list(self._panels(self._root, depth=0)),
            [(inset, figure.panel) for figure, inset in self._insets.items() if figure.panel],
        )

    def _figure(self, place: Place) -> Figure:
        node, look = place.node, self._colouring.look(place)
        is_folded = self._folding.hides_children(place)
        is_rule = place.parent is not None and captions.is_rule_list(place.parent.node.kind)
        lines = _lines(node) + self._values(place, self._arguments.of_body)
        lines += [Line(remark, SMALL_BOLD)] if (remark := self._folding.remark(place)) else []
        words = (node.kind.family, "reactive" * node.kind.reactive, "folded" * is_folded, look.state)
        body = Box(f"n{place.index}", lines, FAMILY_LOOKS[node.kind.family].shape, look.paint)
        body.classes = " ".join(["place", *filter(None, words)])
        body.ringed, body.dashed, body.pen = node.kind.reactive, look.dashed, look.pen
        figure = Figure(body, self._guard(place, look, is_rule), self._note(place), is_rule=is_rule)
        figure.overhang = 0 if isinstance(self._colouring, ByFamily) else _BADGE_OVERHANG
        figure.framed = place.is_clean_up or (place.subtree is not None and not is_folded)
        self._shown[figure] = place, look
        if is_folded:
            return figure
        figure.holds_rules = captions.is_rule_list(node.kind)
        figure.in_a_row = _fits_one_row(place, is_rule)
        figure.children = [self._figure(child) for child in place.children]
        if self._brains and node.kind.form is Form.BRAIN:
            figure.children.append(self._brain(place))
        return figure

    def _values(self, place: Place, of: Callable[[Place], list[str]]) -> list[Line]:
        values = [] if self._is_sketch or self._folding.stands_for_others(place) else of(place)
        return [line for value in values for line in wrapped(value, SMALL_BOLD, _SMALL_COLUMNS)]

    def _guard(self, place: Place, look: Look, is_rule: bool) -> Box | None:
        when, name = place.node.when, f"g{place.index}"
        paint = look.paint if look.state in ("idle", "never") else self._theme.soft["amber"]
        if is_rule:
            lines = wrapped(f"when {when}" if when else "always", PLAIN, _RULE_COLUMNS)
            return Box(name, lines, _RULE_GUARD, paint, "guard")
        if when is None:
            return None
        lines = wrapped(f"when {when}", SMALL, _SMALL_COLUMNS) + self._values(place, self._arguments.of_guard)
        return Box(name, lines, TAG, paint, "guard", pen=1)

    def _note(self, place: Place) -> Box | None:
        theme = self._theme
        if place.is_clean_up:
            paint = theme.solid[CLEAN_UP_HUE]
            return Box(f"r{place.index}", [Line(place.role, SMALL_BOLD)], TAG, paint, "role finally", pen=1)
        lines = [line for note in captions.notes(place) for line in wrapped(note, SMALL)]
        paint = Paint(theme.paper, theme.faint, theme.ink)
        return Box(f"r{place.index}", lines, TAG, paint, "role", pen=1) if lines else None

    def _brain(self, place: Place) -> Figure:
        from bt_critters.drawing.brain_diagram import node_brain_dot

        tick = self._colouring.tick if isinstance(self._colouring, ByTick) else None
        inset = Inset(node_brain_dot(place.node, self._theme, tick, place.index))
        tab = Box(f"brain{place.index}", [Line("network", SMALL)], TAG, self._theme.soft["grey"], "brain")
        panel = Box(f"{tab.name}_panel", (), BARE, tab.paint)
        panel.width, panel.height = inset.width + _MARGIN, inset.height + 2 * _MARGIN
        figure = Figure(tab, panel=panel)
        self._insets[figure] = inset
        return figure

    def _key(self) -> list[Box]:
        """The legend: each sample, then its meaning."""
        muted = Paint(self._theme.paper, self._theme.paper, self._theme.muted)
        boxes = []
        for sample, meaning in self._colouring.key([place for place, _ in self._shown.values()]):
            boxes += [sample, Box("", [Line(meaning, SMALL)], BARE, muted)]
        for number, box in enumerate(boxes):
            box.name, box.classes = f"legend{number}", "legend"
        return boxes

    def _marks(self) -> list[Box]:
        """What sits on the finished layout: children's numbers, and badges on the nodes' corners."""
        theme = self._theme
        numbers, badges = [], []
        for figure, (place, look) in self._shown.items():
            if figure.number:
                number, (x, y) = figure.number
                paint = Paint(theme.paper, theme.line, theme.muted)
                line = Line(str(number), SMALL)
                numbers.append(Box(f"o{place.index}", [line], BADGE, paint, "order", pen=1, x=x, y=y))
            if look.badge:
                badges.append((badge(f"b{place.index}", *look.badge), figure.body))
        marks = numbers + [mark for mark, _ in badges]
        fit(marks)
        for mark, body in badges:
            mark.x = body.right - body.shape.cut[0] * body.width + 9 - mark.width / 2
            on_the_corner = body.bottom - body.shape.cut[1] * body.height + 4
            mark.y = max(on_the_corner, body.y + (body.text_height + mark.height) / 2 + 1)
        return marks

    def _panels(self, figure: Figure, depth: int) -> Iterator[Backdrop]:
        theme = self._theme
        if figure.frame:
            place = self._shown[figure][0]
            fill, line = blend(theme.panel, theme.faint, 0.4 * (depth % 2)), theme.faint
            if place.is_clean_up:
                fill, line, _ = theme.soft[CLEAN_UP_HUE]
            yield Backdrop(f"s{place.index}", figure.frame, fill, line)
        if figure.panel:
            yield Backdrop(figure.panel.name, figure.panel.area, theme.paper, theme.line)
        for child in figure.children:
            yield from self._panels(child, depth + figure.framed)

    def _edges(self) -> Iterator[Edge]:
        for parent in self._shown:
            for child in parent.children:
                ends, path = (parent.body, child.body), child.path
                if child in self._insets:
                    yield Edge(f"{child.body.name}_line", *ends, path, False, {"style": "dashed"})
                    continue
                if child.is_rule:
                    path = [*path[:-1], (path[-1][0] - ARROW_LENGTH, path[-1][1])]
                place, look = self._shown[child]
                style = {"class": look.state, "color": look.line, "penwidth": f"{look.line_width:.1f}"}
                yield Edge(f"e{place.index}", *ends, path, child.is_rule, style)


def _lines(node: Node) -> list[Line]:
    kind = node.kind
    heading = captions.argument(node) if kind.lower in _UNSPOKEN_MEANINGS else captions.heading(node)
    sign, steers = captions.sign(kind), FAMILY_LOOKS[kind.family].solid
    details = captions.options(node)
    if kind.form is Form.CALL and len(heading) > WRAP_COLUMNS and "(" in heading:
        heading, _, arguments = heading.partition("(")
        details.insert(0, f"({arguments}")
    if node.name:
        lines = wrapped(f"{sign} {node.name}", BOLD) + wrapped(
            heading, SMALL if steers or kind.cleans_up else PLAIN
        )
    else:
        lines = wrapped(f"{sign} {heading}", BOLD if steers else PLAIN)
    return lines + [line for detail in details for line in wrapped(detail, SMALL, _SMALL_COLUMNS)]


def _fits_one_row(place: Place, is_rule: bool) -> bool:
    """In a list, plain leaves follow on the same line as their unguarded decorator, or their rule."""
    family = place.node.kind.family
    return (
        (family in ("decorator", "sequence") if is_rule else family == "decorator" and not place.node.when)
        and len(place.children) <= _MOST_STEPS_IN_A_ROW
        and not any(step.children or step.node.when or captions.notes(step) for step in place.children)
    )


def _arrange_key(key: list[Box], width: float, top: float) -> None:
    x, y = 0.0, top
    for sample, meaning in zip(key[::2], key[1::2], strict=True):
        needed = sample.width + 7 + meaning.width
        if x and x + needed > width:
            x, y = 0, y + _MARGIN + 4
        sample.x, meaning.x = x + sample.width / 2, x + needed - meaning.width / 2
        sample.y = meaning.y = y
        x += needed + _MARGIN
