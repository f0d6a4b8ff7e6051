"""XML as BehaviorTree.CPP accepts it, with the line and column of every element and attribute."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple
from xml.parsers import expat

from bt_critters.base.errors import FileError, Position, Source
from bt_critters.base.limits import MAX_TREE_DEPTH, MAX_TREE_NODES

# A file also describes its nodes' ports, and has a few levels above each tree.
MAX_XML_ELEMENTS = 2 * MAX_TREE_NODES
MAX_XML_DEPTH = MAX_TREE_DEPTH + 10

SUBTREE_TAGS = ("SubTree", "SubTreePlus", "subtree", "Subtree", "subtreeplus")
GENERIC_TAGS = ("Action", "Condition", "Control", "Decorator", *SUBTREE_TAGS)

_MARKUP = re.compile(
    r"""(?P<ignored><!--.*?-->|<\?.*?\?>)|<!\[CDATA\[.*?\]\]>|<[!?].*"""
    r"""|(?P<tag><\w(?:[^<>"']++|"[^"]*+"|'[^']*+')*+)""",
    re.DOTALL,
)
_BARE = re.compile(r"<|&(?!#?\w+;)")
_QUOTED = re.compile(r"""(?:"[^"]*+"|'[^']*+')(?=(\w)?)""")
_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
# Two of Unicode's noncharacters carry a bare `<` or `&` past the parser, so columns stay right.
_HIDDEN = {"<": "\ufdd0", "&": "\ufdd1"}
_RESTORED = str.maketrans({hidden: bare for bare, hidden in _HIDDEN.items()})


class Attribute(NamedTuple):
    key: str
    text: str
    key_position: Position
    position: Position


@dataclass(eq=False, slots=True)
class Element:
    tag: str
    attributes: dict[str, Attribute]
    position: Position
    children: list[Element] = field(default_factory=list)

    @property
    def node_id(self) -> str:
        """The node that this stands for, whether that is its tag or its `ID`."""
        return self.get("ID", self.tag) if self.tag in GENERIC_TAGS else self.tag

    @property
    def content(self) -> tuple[object, ...]:
        """Equal for elements that say the same."""
        attributes = {key: attribute.text for key, attribute in self.attributes.items()}
        return self.tag, attributes, [child.content for child in self.children]

    def descendants(self) -> Iterator[Element]:
        waiting = self.children[::-1]
        while waiting:
            yield (element := waiting.pop())
            waiting += element.children[::-1]

    def get(self, key: str, default: str = "") -> str:
        return self.attributes[key].text if key in self.attributes else default

    def require(self, key: str) -> Attribute:
        if key not in self.attributes or not self.attributes[key].text.strip():
            raise FileError(self.position, f"this `{self.tag}` has no `{key}`", f'add {key}="..."')
        return self.attributes[key]


def parse_xml(source: Source) -> Element:
    """The root element. A DOCTYPE is refused, so no entity is ever expanded or fetched."""
    return _XmlParser(source).parse()


def _tolerate(match: re.Match[str]) -> str:
    """Real files have `&&` in attributes, no space between two, `--` in comments and lines before `<?xml`."""
    if match["ignored"]:
        return re.sub(r"[^\n]", " ", match[0])
    if not match["tag"]:
        return match[0]
    tag = _QUOTED.sub(lambda value: value[0] + " " * bool(value[1]), match[0][1:])
    return "<" + _BARE.sub(lambda bare: _HIDDEN[bare[0]], tag)


class _XmlParser:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._text = _MARKUP.sub(_tolerate, source.text)
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self._text.split("\n"))]
        self._open = [Element("", {}, source.at())]
        self._count = 0
        self._expat = expat.ParserCreate("utf-8")
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = lambda tag: self._open.pop()
        self._expat.StartDoctypeDeclHandler = self._refuse_doctype

    def parse(self) -> Element:
        try:
            self._expat.Parse(self._text.encode(errors="surrogatepass"), True)
        except expat.ExpatError as error:
            innermost, fix = self._open[-1], "check the quotes and brackets here"
            if expat.ErrorString(error.code) in ("mismatched tag", "no element found"):
                fix = (
                    f"close the `{innermost.tag}` from line {innermost.position.line}"
                    if innermost.tag
                    else "write a `<root>` with a `<BehaviorTree>` in it"
                )
            message = f"this is not well-formed XML: {expat.ErrorString(error.code)}"
            raise FileError(self._source.at(error.lineno, error.offset + 1), message, fix) from None
        return self._open[0].children[0]

    def _here(self) -> Position:
        return self._source.at(self._expat.CurrentLineNumber, self._expat.CurrentColumnNumber + 1)

    def _at(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset)
        return self._source.at(line, offset - self._line_starts[line - 1] + 1)

    def _start(self, tag: str, values: dict[str, str]) -> None:
        position = self._here()
        self._count += 1
        if self._count > MAX_XML_ELEMENTS:
            raise FileError(
                position, f"this file is over the limit of {MAX_XML_ELEMENTS:,} elements", "split it"
            )
        if len(self._open) > MAX_XML_DEPTH:
            raise FileError(
                position, f"the tree nests past the limit of {MAX_TREE_DEPTH} levels", "flatten it"
            )
        element = Element(tag, {}, position)
        offset = self._line_starts[position.line - 1] + position.column + len(tag)
        for key, text in values.items():
            written = _ATTRIBUTE.match(self._text, offset)
            assert written is not None
            element.attributes[key] = Attribute(
                key, text.translate(_RESTORED), self._at(written.start(1)), self._at(written.start(2) + 1)
            )
            offset = written.end()
        self._open[-1].children.append(element)
        self._open.append(element)

    def _refuse_doctype(self, *_: object) -> None:
        message = "a DOCTYPE is past the limits of a tree file: its entities could read files or never end"
        raise FileError(self._here(), message, "remove it")
