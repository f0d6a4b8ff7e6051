"""Recordings of the watched agent's recent ticks, and the single page that replays one."""

from __future__ import annotations

import base64
import hashlib
import re
from typing import Annotated, Literal

import pydantic

from bt_critters.base.errors import Error, Source
from bt_critters.base.files import shipped
from bt_critters.base.stored import Data, Format
from bt_critters.studio.moments import describe_all
from bt_critters.studio.sheet import Sheet
from bt_critters.studio.timeline import Timeline

MAX_RECORDING_BYTES = 256 * 2**20


def _from_version_1(old: Data) -> Data:
    """It did not tell a false guard from a failure, nor the live page's count from its own."""
    ticks = [
        {**it, "step": it["number"], "barred": [at for at, state in enumerate(it["states"]) if state == "f"]}
        for it in old["ticks"]
    ]
    return {**old, "kind": "agents", "ticks": ticks}


FORMAT = Format("bt-critters/recording", 2, "recording", MAX_RECORDING_BYTES, {1: _from_version_1})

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
    delayed: list[_Index] = []


class _Diagram(_Part):
    svg: str
    places: Annotated[list[_Place], pydantic.Field(min_length=1)]
    brains: dict[_Index, _Brain]
    program: str


class _Tick(_Part):
    number: int
    step: int
    time: float
    skipped: _Index = 0
    states: str
    barred: list[_Index]
    doing: _Index
    why: str
    values: dict[str, dict[str, str]]
    brains: dict[_Index, dict[str, float]]


class SavedReplay(_Part):
    """docs/studio-reference.md describes the fields."""

    name: str
    kind: Literal["agents", "actors", "critters"]
    agent: str
    diagram: _Diagram
    visits: list[_Index]
    ticks: Annotated[list[_Tick], pydantic.Field(min_length=1)]

    def to_json(self) -> str:
        return FORMAT.text(self.model_dump())


def record(timeline: Timeline | None, kind: str) -> SavedReplay:
    if timeline is None or not (ticks := list(describe_all(timeline.name, timeline.moments()))):
        raise Error("there is nothing to record yet; let the watched agent tick first")
    scene = timeline.scene
    diagram = scene.diagram(Sheet(), scene.first_folds())
    # Only the main file's text is kept, so a node from another gets the line that leads to it.
    for place in diagram["places"][1:]:
        if place["file"] != diagram["places"][0]["file"]:
            place["line"] = diagram["places"][place["parent"]]["line"]
    content = {
        "name": scene.definition.name,
        "kind": kind,
        "agent": timeline.mind.label,
        "diagram": diagram,
        "visits": timeline.visits(),
        "ticks": ticks,
    }
    return SavedReplay.model_validate(content)


def read_recording(source: Source) -> SavedReplay:
    with FORMAT.reading(source):
        return SavedReplay.model_validate(FORMAT.parse(source))


def replay_page(recording: SavedReplay) -> str:
    """One file that needs no server. Its own policy lets only its one script and style sheet run."""
    app = shipped("visualizer")
    page = (app / "replay.html").read_text(encoding="utf-8")
    style = "".join((app / name).read_text(encoding="utf-8") for name in _LINKED.findall(page))
    script = (app / "vendor" / "replay.js").read_text(encoding="utf-8")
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


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
