"""The one place that joins the packages up: it gives lower ones the parts that higher ones define.

Each part is imported on first use, so a host that only ticks agents loads nothing heavy.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bt_critters.base.errors import Findings, Source
    from bt_critters.base.files import PathLike


class Standard:
    """See `base.extensions.Extensions`."""

    @cached_property
    def kinds(self) -> Mapping[str, Any]:
        from bt_critters.brains import node
        from bt_critters.bridges.btcpp.kinds import (
            conditions,
            controls,
            decorators,
            generators,
            nav2,
            navigation,
            updates,
        )
        from bt_critters.nodes import CORE_KINDS, kinds_in

        return CORE_KINDS | kinds_in(
            node, controls, decorators, conditions, nav2, navigation, updates, generators
        )

    @cached_property
    def functions(self) -> Mapping[str, Any]:
        from bt_critters.bridges.btcpp.functions import FUNCTIONS

        return FUNCTIONS

    @cached_property
    def critter_dialect(self) -> Any:
        from bt_critters.critters.rules.words import DIALECT

        return DIALECT

    def read_tree(
        self, language: str, source: Source, findings: Findings, kinds: Iterable[Any], leaves: Any
    ) -> Any:
        if language == "rules":
            from bt_critters.critters.rules.critter_file import read_critter_definition

            return read_critter_definition(source, findings)
        from bt_critters.bridges.btcpp.reader import read_btcpp_definition

        return read_btcpp_definition(source, findings, kinds, leaves)

    def upgrade_xml_snapshot(self, data: Mapping[str, Any], tree: Any) -> Mapping[str, Any] | None:
        from bt_critters.bridges.btcpp.first_snapshots import upgraded

        return upgraded(data, tree)

    def read_critter_header(self, header: Any, *details: Any) -> Any:
        from bt_critters.critters.rules.header import header_from_yaml

        return header_from_yaml(header, *details)

    def py_trees_leaf(self, behaviour: Any, name: str) -> Any:
        from bt_critters.bridges.py_trees.leaf import py_trees_leaf

        return py_trees_leaf(behaviour, name=name)

    def built_in_class(self, name: str) -> type | None:
        if name == "Brain":
            from bt_critters.brains.brain import Brain

            return Brain
        from bt_critters.components.workshop import SAVEABLE

        return SAVEABLE.get(name)

    def load_brain(self, path: PathLike, code: Mapping[str, Any]) -> Any:
        from bt_critters.brains.brain_file import load_brain

        return load_brain(path, code)

    def resume_critter_world(self, source: Source, code: Any, asked: Any) -> Any:
        from bt_critters.critters.resuming import resume
        from bt_critters.critters.world import CritterWorld

        return resume(source, {"leaves": code}, asked, CritterWorld, as_saved=True)

    def catalogue(self, sources: Iterable[Source], code: Any) -> Any:
        from bt_critters.components.catalogue import Catalogue

        return Catalogue(sources, code, on_trust=code is None)

    def world_fitness(self, experiment_file: Any, subject: Any) -> tuple[Any, Any]:
        from bt_critters.critters.tools.fitness import read_world_fitness

        return read_world_fitness(experiment_file, subject)

    def diagram(self, thing: Any, **options: Any) -> str:
        from bt_critters.drawing.diagrams import diagram

        return diagram(thing, **options)

    def save_diagram(self, dot: str, path: PathLike) -> None:
        from bt_critters.drawing.render import save_diagram

        save_diagram(dot, path)

    def diagram_as_svg(self, dot: str) -> str:
        from bt_critters.drawing.render import render

        return render(dot, "svg").decode()

    def tree_text(self, definition: Any) -> str:
        from bt_critters.drawing.terminal import tree_text

        return tree_text(definition)

    def chart_evolution(self, path: PathLike, experiment: Any, history: Any) -> None:
        from bt_critters.drawing.evolution_chart import save_history

        save_history(path, experiment, history)
