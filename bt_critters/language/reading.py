"""Picks the reader for a file that holds a tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from bt_critters.base import extensions
from bt_critters.base.errors import FileError, Findings, Source
from bt_critters.base.files import PathLike, source_from_text
from bt_critters.language.expressions import parse_call
from bt_critters.language.file_kinds import language_of
from bt_critters.language.kinds import NodeKind
from bt_critters.language.nodes import Definition


class XmlChoices(NamedTuple):
    """What a file leaves to its host. `bt.load` describes each. All but `main` are only for XML."""

    main: str | None = None
    search: tuple[PathLike, ...] = ()
    written_for: str | None = None


xml_choices = ContextVar("xml_choices", default=XmlChoices())  # noqa: B039 (it is immutable)


@contextmanager
def choosing(choices: XmlChoices) -> Iterator[None]:
    """XML that is read in this block is read with these choices, if any are made."""
    token = xml_choices.set(choices if any(choices) else xml_choices.get())
    try:
        yield
    finally:
        xml_choices.reset(token)


def read_definition(
    source: Source,
    findings: Findings,
    kinds: Iterable[NodeKind] = (),
    leaves: Mapping[str, Any] | None = None,
) -> Definition:
    """Read a tree in any language. Warnings, and errors that reading can go on after, go to `findings`.

    In XML, the `leaves` tell which nodes are the host's own, and which ports are text.
    """
    language, main = language_of(source), xml_choices.get().main
    if main and language not in ("xml", "yaml"):
        raise FileError(
            source.at(), "`main` picks a subtree, and a critter's rules have none", "leave it out"
        )
    if language != "yaml":
        definition: Definition = extensions.installed.read_tree(language, source, findings, kinds, leaves)
        return definition
    from bt_critters.language.yaml.reader import read_yaml_tree

    definition = read_yaml_tree(source, findings, kinds, library=bool(main))
    if not main:
        return definition
    from bt_critters.language.libraries import alone

    return alone(definition, parse_call(main, source_from_text(main, "main").at()))
