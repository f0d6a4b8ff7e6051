"""Recordings of the watched agent's recent ticks, and the single page that replays one."""

from __future__ import annotations

import base64
import hashlib
import re
from typing import Annotated

import pydantic

from bt_critters.base.errors import Error, Source
from bt_critters.base.files import shipped
from bt_critters.base.stored import Format
from bt_critters.studio.sheet import Sheet
from bt_critters.studio.timeline import Timeline

MAX_RECORDING_BYTES = 256 * 2**20
FORMAT = Format("bt-critters/recording", 1, "recording", MAX_RECORDING_BYTES)

_IMPORT = re.compile(r'^import .* from "\./(\w+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)
_LINKED = re.compile(r'<link rel="stylesheet" href="([\w/]+\.css)">\s*')
_Index = Annotated[int, pydantic.Field(ge=0)]


class _Part(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(allow_inf_nan=False)


class _Place(_Part):
    label: str
    parent: _Index | None
    line: int | None


class _Brain(_Part):
    name: str
    neurons: list[tuple[str, _Index]]
    links: list[tuple[_Index, _Index, float]]


class _Diagram(_Part):
    svg: str
    places: Annotated[list[_Place], pydantic.Field(min_length=1)]
    brains: dict[_Index, _Brain]
    program: str


class _Tick(_Part):
    number: int
    time: float
    skipped: _Index = 0
    states: str
    doing: _Index
    why: str
    values: dict[str, dict[str, str]]
    brains: dict[_Index, dict[str, float]]


class Recording(_Part):
    """docs/studio.md describes the fields."""

    name: str
    agent: str
    diagram: _Diagram
    visits: list[_Index]
    ticks: Annotated[list[_Tick], pydantic.Field(min_length=1)]

    def to_json(self) -> str:
        return FORMAT.text(self.model_dump())


def record(timeline: Timeline | None) -> Recording:
    if timeline is None or not (ticks := list(timeline.describe_all())):
        raise Error("there is nothing to record yet; let the watched agent tick first")
    scene = timeline.scene
    diagram = scene.diagram(Sheet(), scene.first_folds())
    # Only the main file's text is kept, so a node from another gets the line that leads to it.
    for place in diagram["places"][1:]:
        if place["file"] != diagram["places"][0]["file"]:
            place["line"] = diagram["places"][place["parent"]]["line"]
    content = {
        "name": scene.definition.name,
        "agent": timeline.mind.label,
        "diagram": diagram,
        "visits": timeline.visits(),
        "ticks": ticks,
    }
    return Recording.model_validate(content)


def read_recording(source: Source) -> Recording:
    with FORMAT.reading(source):
        return Recording.model_validate(FORMAT.parse(source))


def replay_page(recording: Recording) -> str:
    """One file that needs no server. Its own policy lets only its one script and style sheet run."""
    app = shipped("visualizer")
    page = (app / "replay.html").read_text(encoding="utf-8")
    style = "".join((app / name).read_text(encoding="utf-8") for name in _LINKED.findall(page))
    script = _joined("replay.js", set())
    policy = f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; img-src data:"
    parts = {
        "policy": f'<meta http-equiv="Content-Security-Policy" content="{policy}; base-uri \'none\'">',
        "style": f"<style>{style}</style>",
        # With no `<` left in it, nothing in the data can end its element.
        "data": '<script type="application/json" id="recording">{}</script>'.format(
            recording.to_json().replace("<", "\\u003c")
        ),
        "script": f'<script type="module">{script}</script>',
    }
    return re.sub(r"<!-- (\w+) -->", lambda mark: parts[mark[1]], _LINKED.sub("", page))


def _joined(name: str, seen: set[str]) -> str:
    """A module after those that it imports, as one script. Their top-level names must all differ."""
    if name in seen:
        return ""
    seen.add(name)
    code = (shipped("visualizer") / name).read_text(encoding="utf-8")
    before = [_joined(imported, seen) for imported in _IMPORT.findall(code)]
    return "".join([*before, _EXPORT.sub("", _IMPORT.sub("", code))])


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
