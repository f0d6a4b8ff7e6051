"""What lower packages need of higher ones, which they may not import. `standard.py` supplies it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, cast

if TYPE_CHECKING:
    from bt_critters.base import documents
    from bt_critters.base.errors import Findings, Source
    from bt_critters.base.files import PathLike


class Extensions(Protocol):
    @property
    def kinds(self) -> Mapping[str, Any]:
        """Every kind of node that a tree may use without being given it, by name."""

    @property
    def functions(self) -> Mapping[str, Any]:
        """The functions that bridges add to expressions."""

    @property
    def critter_dialect(self) -> Any:
        """The words of a tree with a `critter:` header."""

    def read_tree(
        self, language: str, source: Source, findings: Findings, kinds: Iterable[Any], leaves: Any
    ) -> Any:
        """The Definition in a file of `rules` or `xml`."""

    def upgrade_xml_snapshot(self, data: Mapping[str, Any], tree: Any) -> Mapping[str, Any] | None:
        """A snapshot of version 1 as today's reading of its XML needs it. None if it is of another tree."""

    def read_critter_header(self, header: documents.Mapping, *details: Any) -> Any: ...

    def py_trees_leaf(self, behaviour: Any, name: str) -> Any: ...

    def built_in_class(self, name: str) -> type | None:
        """A module or part that world files and saved worlds may name without being given it."""

    def load_brain(self, path: PathLike, code: Mapping[str, Any]) -> Any: ...

    def resume_critter_world(self, source: Source, code: Any, asked: Any) -> Any: ...

    def catalogue(self, sources: Iterable[Source], code: Any) -> Any: ...

    def world_fitness(self, experiment_file: Any, subject: Any) -> tuple[Any, Any]:
        """The subject and the fitness of an experiment that is scored in Critter World."""

    def diagram(self, thing: Any, **options: Any) -> str:
        """A tree, a brain or an actor in Graphviz's language."""

    def save_diagram(self, dot: str, path: PathLike) -> None: ...

    def diagram_as_svg(self, dot: str) -> str: ...

    def tree_text(self, definition: Any) -> str: ...

    def chart_evolution(self, path: PathLike, experiment: Any, history: Any) -> None: ...


# Set once, as the package is imported.
installed = cast(Extensions, None)


class Drawable:
    """A tree, a brain or an actor. docs/studio-reference.md lists the options."""

    __slots__ = ()

    def to_dot(self, **options: Any) -> str:
        """The diagram in Graphviz's language."""
        return installed.diagram(self, **options)

    def draw(self, path: PathLike, **options: Any) -> None:
        """Write the diagram as .svg, .png, .pdf or .dot."""
        installed.save_diagram(self.to_dot(**options), path)

    def _repr_svg_(self) -> str:
        return installed.diagram_as_svg(self.to_dot())
