"""Diagrams of actors: their modules, what each depends on, and their components."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import graphviz

from bt_critters.agents.code import as_code
from bt_critters.base.files import PathLike, read_source
from bt_critters.base.limits import MAX_SAVED_BYTES
from bt_critters.components.body import Components
from bt_critters.components.designs import Component
from bt_critters.drawing.style import LIGHT, SMALL_FONT_SIZE, Paint, Theme, label, new_graph, shortened, span
from bt_critters.language.file_kinds import kind_of
from bt_critters.language.nodes import spell
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.loading.world_file import ActorWorldFile, Unknown, load_world
from bt_critters.worlds.module import Module
from bt_critters.worlds.tree_module import TreeModule
from bt_critters.worlds.versions import spell_version

MAX_ACTORS_DRAWN = 24
_MOST_DETAILS = 6
_LONGEST_LINE = 60


def actor_dot(actor: Actor, *, theme: Theme = LIGHT) -> str:
    return _actors_dot("", [(actor.label, actor)], theme)


def actor_file_dot(path: PathLike, code: object = None, *, theme: Theme = LIGHT) -> str:
    """The kinds of actor in a world file or a saved world. Without `code`, modules are only named."""
    source = read_source(path, MAX_SAVED_BYTES)
    if kind_of(source) == "saved-world":
        world = load_world(path, code)
        return _actors_dot(f"Step {world.step_count:,}", _grouped(world.actors), theme)
    world_file = ActorWorldFile(read_source(path), None if code is None else as_code(code))
    actors = [(_counted(entry.name, entry.count), world_file.sketch(entry)) for entry in world_file.entries]
    return _actors_dot(world_file.name, actors, theme)


def _grouped(actors: Iterable[Actor]) -> list[tuple[str, Actor]]:
    """Actors that would be drawn alike are drawn once."""
    groups: dict[str, list[Actor]] = {}
    for actor in actors:
        hold = actor.modules.get("Components")
        held = hold.summary() if isinstance(hold, Components) else None
        modules = [(name, module.version, _subtitle(module)) for name, module in actor.modules.items()]
        groups.setdefault(repr((modules, actor.waiting, held)), []).append(actor)
    return [
        (first.label + (f" and {len(others):,} alike" if others else ""), first)
        for first, *others in groups.values()
    ]


def _actors_dot(title: str, actors: list[tuple[str, Actor]], theme: Theme) -> str:
    graph = new_graph(title, theme, rankdir="TB", nodesep="0.3", ranksep="0.45")
    names = (f"n{number}" for number in count())
    for heading, actor in actors[:MAX_ACTORS_DRAWN]:
        with graph.subgraph(name=f"cluster_{next(names)}") as cluster:
            heading_label = label(span(heading, size=15, bold=True))
            cluster.attr(
                label=heading_label,
                style="rounded,filled",
                fillcolor=theme.panel,
                color=theme.faint,
                margin="24",
            )
            _ActorPanel(cluster, names, theme).draw(actor)
    if len(actors) > MAX_ACTORS_DRAWN:
        graph.node(next(names), label(span(f"and {len(actors) - MAX_ACTORS_DRAWN:,} more kinds of actor")))
    source: str = graph.source
    return source


class _ActorPanel:
    def __init__(self, graph: graphviz.Digraph, names: Iterator[str], theme: Theme) -> None:
        self._graph, self._names, self._theme = graph, names, theme
        self._boxes: dict[str, str] = {}

    def draw(self, actor: Actor) -> None:
        soft, waiting = self._theme.soft, actor.waiting
        if not actor.modules:
            self._box("no modules", [], soft["grey"], style="dashed,rounded")
        for name, module in actor.modules.items():
            details = [_subtitle(module), *(["waiting"] if name in waiting else []), *_stock(module)]
            self._boxes[name] = self._box(name, details, soft["amber" if name in waiting else _hue(module)])
        graph, red = actor.to_networkx(), soft["red"]
        for name, module in actor.modules.items():
            for needed, need in graph[name].items():
                if needed not in self._boxes:
                    self._boxes[needed] = self._box(needed, ["missing"], red, style="dashed,rounded,filled")
                words, look = need["version"] and f"needs {need['version']}", {}
                if not need["met"]:
                    words = f"unmet: {words}" if words else "unmet"
                    look = {"color": red.line, "fontcolor": red.line, "style": "dashed"}
                self._graph.edge(self._boxes[name], self._boxes[needed], f" {words}", **look)
            if isinstance(module, Components):
                self._components(module, module.installed, "installed")
                self._components(module, module.cargo, "cargo")

    def _components(self, hold: Components, components: list[Component], place: str) -> None:
        is_installed = place == "installed"
        for design, number in Counter(component.design for component in components).items():
            details = [f"mass {design.mass:g}", *(_attribute(*pair) for pair in design.attributes.items())]
            paint = self._theme.soft["green" if is_installed else "grey"]
            box = self._box(_counted(design.name, number), details, paint, shape="component", style="filled")
            style = "solid" if is_installed else "dotted"
            self._graph.edge(self._boxes[hold.name], box, f" {place}", style=style, arrowhead="none")
            for kind in hold.catalogue.modules_for([design]):
                if is_installed and kind.name in self._boxes:
                    look = {"color": paint.line, "fontcolor": paint.line, "constraint": "false"}
                    self._graph.edge(box, self._boxes[kind.name], " adds", **look)

    def _box(self, heading: str, details: list[str], paint: Paint, **attributes: str) -> str:
        name = next(self._names)
        shown = details if len(details) <= _MOST_DETAILS else [*details[: _MOST_DETAILS - 1], "..."]
        lines = [
            span(shortened(line, _LONGEST_LINE), size=SMALL_FONT_SIZE, colour=self._theme.muted)
            for line in shown
            if line
        ]
        self._graph.node(
            name,
            label(span(shortened(heading, _LONGEST_LINE), bold=True), *lines),
            **paint.attributes,
            **attributes,
        )
        return name


def _hue(module: Module) -> str:
    if isinstance(module, TreeModule):
        return "purple"
    return "grey" if isinstance(module, Unknown) else "blue"


def _subtitle(module: Module) -> str:
    if isinstance(module, TreeModule):
        return module.tree.name
    return "" if isinstance(module, Unknown) else spell_version(module.version)


def _stock(module: Module) -> list[str]:
    if not isinstance(module, Components):
        return []
    return [
        f"{name} {amount:g}" for name, amount in (*module.totals.items(), *module.materials.items()) if amount
    ]


def _attribute(name: str, value: Any) -> str:
    if isinstance(value, dict):
        return f"{name}: {', '.join(_attribute(*pair) for pair in value.items())}".rstrip(": ")
    return f"{name} {value:g}" if isinstance(value, float) else f"{name} {spell(value)}"


def _counted(name: str, number: int) -> str:
    return name if number == 1 else f"{name} \N{MULTIPLICATION SIGN} {number:,}"
