"""The look that all pictures share, and the one way that an author's text gets into a diagram."""

from __future__ import annotations

import html
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, cast

import graphviz

from bt_critters.base.errors import Error, printable, suggest

# The first three have the same widths, so an SVG fits its boxes on other machines too.
FONT = "Arial,Liberation Sans,Helvetica,DejaVu Sans,sans-serif"
# Whole pixels at 96 to the inch: Graphviz measures other sizes a little wrongly.
FONT_SIZE = 13.5
SMALL_FONT_SIZE = 11.25

# Neighbours differ in lightness as well as hue, for readers with colour blindness.
SERIES_COLOURS = (
    *("#2b6cb8", "#e8820c", "#b3204b", "#14a3a3", "#7a52c7"),
    *("#56b4e9", "#8c5a2b", "#e58bc0", "#27364d", "#b0a31c"),
)

_TAG_START = re.compile(r"<(?=[A-Za-z/])")
_NOT_XML = re.compile(r"[\ufffe\uffff]")

ThemeName = Literal["light", "dark"]


class Paint(NamedTuple):
    fill: str
    line: str
    text: str

    @property
    def attributes(self) -> dict[str, str]:
        return {"fillcolor": self.fill, "color": self.line, "fontcolor": self.text}


class Theme(NamedTuple):
    """`solid` paints are for what steers, and `soft` ones for what is steered. Both have the same hues."""

    paper: str
    panel: str
    ink: str
    muted: str
    line: str
    faint: str
    solid: Mapping[str, Paint]
    soft: Mapping[str, Paint]


def blend(start: str, end: str, share: float) -> str:
    """The `#rrggbb` colour that lies `share` of the way from `start` to `end`."""
    channels = zip(bytes.fromhex(start[1:]), bytes.fromhex(end[1:]), strict=True)
    return "#" + bytes(round(first + (last - first) * share) for first, last in channels).hex()


_HUES = {
    "blue": "#2b62b8",
    "purple": "#7448c2",
    "teal": "#0b7f86",
    "pink": "#b53a78",
    "green": "#1c8450",
    "amber": "#c98a06",
    "red": "#cc3d2e",
    "grey": "#566275",
}


def _theme(paper: str, ink: str, tint: float, lift: float) -> Theme:
    hues = {name: blend(hue, "#ffffff", lift) for name, hue in _HUES.items()}
    return Theme(
        paper,
        panel=blend(paper, hues["grey"], 0.06),
        ink=ink,
        muted=blend(paper, ink, 0.66),
        line=blend(paper, ink, 0.42),
        faint=blend(paper, ink, 0.16),
        solid={name: Paint(_HUES[name], hue, "#ffffff") for name, hue in hues.items()},
        soft={name: Paint(blend(paper, hue, tint), hue, ink) for name, hue in hues.items()},
    )


LIGHT = _theme(paper="#ffffff", ink="#1b2433", tint=0.13, lift=0)
DARK = _theme(paper="#14181f", ink="#e8ecf3", tint=0.2, lift=0.25)
THEMES = {"light": LIGHT, "dark": DARK}


def theme_named(name: str) -> Theme:
    if name not in THEMES:
        raise Error(f"there is no theme `{name}`; {suggest(name, THEMES)}")
    return THEMES[name]


def series_colour(number: int) -> str:
    """The colour of a chart's or a map's nth series. Each round of the palette is paler than the last."""
    lap, position = divmod(number, len(SERIES_COLOURS))
    return blend(SERIES_COLOURS[position], "#ffffff", lap % 3 * 0.3)


def one_line(text: str) -> str:
    """An author's text with its white space evened out, and what cannot be shown spelt out."""
    return _NOT_XML.sub("\ufffd", " ".join(printable(text).split()))


def shortened(text: str, longest: int) -> str:
    text = one_line(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def span(text: str, *, size: float | None = None, colour: str | None = None, bold: bool = False) -> str:
    """One line of an author's text, as markup for `label`."""
    # Graphviz expands escapes such as \N even in markup, and refuses an empty element.
    markup = html.escape(one_line(text)).replace("\\", "\\\\") or " "
    if bold:
        markup = f"<B>{markup}</B>"
    font = (f' POINT-SIZE="{size:g}"' if size else "") + (f' COLOR="{colour}"' if colour else "")
    return f"<FONT{font}>{markup}</FONT>" if font else markup


def label(*spans: str) -> str:
    """A Graphviz label with each span on a centred line of its own."""
    if len(spans) <= 1:
        return f"<{spans[0]}>" if spans else ""
    rows = "".join(f"<TR><TD>{line}</TD></TR>" for line in spans)
    return f'<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="0">{rows}</TABLE>>'


def plain_label(*lines: str) -> str:
    """A Graphviz label of an author's text, all in the node's own font."""
    escaped = (one_line(line).replace("&", "&amp;").replace("\\", "\\\\") or " " for line in lines)
    return cast(str, graphviz.nohtml(_TAG_START.sub("&lt;", "\\n".join(escaped))))


def relabel(text: str) -> str:
    """A label that Graphviz has read, as it was written. Only markup has tags: `plain_label` sees to that."""
    return f"<{text}>" if _TAG_START.search(text) else cast(str, graphviz.nohtml(text))


def new_graph(title: str = "", theme: Theme = LIGHT, **attributes: str) -> graphviz.Digraph:
    """An empty diagram in the house style. Name its nodes yourself, never with an author's text."""
    text = {"fontname": FONT, "fontcolor": theme.ink}
    heading = {"label": label(span(title, size=18, bold=True)), "labelloc": "t"} if title else {}
    return graphviz.Digraph(
        "diagram",
        graph_attr={**text, "bgcolor": theme.paper, "pad": "0.25", **heading, **attributes},
        node_attr={
            **text,
            **theme.soft["grey"].attributes,
            "fontsize": str(FONT_SIZE),
            "shape": "box",
            "style": "rounded,filled",
            "penwidth": "1.2",
        },
        edge_attr={
            **text,
            "fontsize": str(SMALL_FONT_SIZE),
            "color": theme.line,
            "penwidth": "1.3",
            "arrowsize": "0.7",
        },
    )
