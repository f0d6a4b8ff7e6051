"""What the editor offers, all from the table of kinds: a palette, a form for a node, and words."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from bt_critters.base.errors import Error
from bt_critters.compiler.functions import BUILTINS
from bt_critters.critters.rules.words import ACTIONS, MEMORY_NAMES, SENSORS, SLOT_NAMES
from bt_critters.language.kinds import Field, Form, NodeKind
from bt_critters.language.yaml.reader import FILE_KEYS
from bt_critters.studio.editing import gestures, names
from bt_critters.studio.editing.draft import Draft
from bt_critters.studio.editing.sketch import BRACKETS, HOLDERS, Address, Sketch, Spot
from bt_critters.studio.editing.splices import Text
from bt_critters.studio.programs import ProgramFile

# These serve imported trees or the studio itself, and would only be noise to an author.
_UNOFFERED = ("btcpp_", "bit_", "make_context")
_SECTIONS = ("blackboard", "shared", "events")
_GROUPS = {
    "sequence": "In order",
    "selector": "Alternatives",
    "parallel": "At once",
    "choice": "Choices",
    "condition": "Conditions",
    "action": "Actions",
    "constant": "Actions",
    "subtree": "Subtrees",
    "decorator": "Decorators",
}
_ORDER = ["Your leaves", *dict.fromkeys(_GROUPS.values()), "For imported trees"]


def vocabulary(program: ProgramFile, sketch: Sketch | None) -> dict[str, Any]:
    """`words` has lists of CodeMirror's completions, among which visualizer/code.js chooses."""
    if sketch is None:
        rule_words = (*ACTIONS, *SENSORS, *SLOT_NAMES, "mem", "random", "and", "or", "mod")
        return {"words": {"rules": _words("keyword", dict.fromkeys(rule_words, "").items())}}
    kinds, sections = [it for it in sketch.kinds.values() if not it.refusal], list(_declarations(sketch))
    is_critter = sketch.section(sketch.home, "critter")[1] is not None
    leaves = {
        name: (inspect.getdoc(leaf) or "").partition("\n")[0] if leaf else ""
        for name, leaf in (_called(sketch) | dict(program.leaves)).items()
        if "." in name or not (name[0].isupper() or name.startswith(_UNOFFERED) or _is_imported(leaf))
    }
    actions = leaves | dict.fromkeys(ACTIONS if is_critter else (), "A critter's action.")
    subtrees = {
        name: f"({', '.join(it.params)})" if it.params else "" for name, it in sketch.subtrees.items()
    }
    options = FILE_KEYS | {
        it.key: it.description for kind in kinds for it in (*kind.fields.values(), *kind.child_options)
    }
    bare = {kind.name for kind in kinds if kind.form is Form.NOTHING}
    values = {
        ("" if it["section"] == ("blackboard",) else f"{it['section'][-1]}.") + row["name"]: row["value"]
        for it in sections
        for row in it["rows"]
        if it["section"] != ("events",)
    }
    values |= dict.fromkeys(("now", "dt", *((*MEMORY_NAMES, *SENSORS, "mem") if is_critter else ())), "")
    functions = {name: it.usage for name, it in BUILTINS.items() if not name.startswith(_UNOFFERED)}
    palette = [
        *(_item("Your leaves", name, sketch.kinds["do"], text, name) for name, text in actions.items()),
        *(_item(_group_of(kind), kind.name, kind, kind.summary) for kind in kinds),
        *(
            _item("Subtrees", name, sketch.kinds["use"], f"Runs the subtree {name}{call}.", name + call)
            for name, call in subtrees.items()
        ),
    ]
    return {
        "palette": sorted(palette, key=lambda item: _ORDER.index(item["group"])),
        "sections": sections,
        "subtrees": list(subtrees),
        "words": {
            "keys": [
                it | {"apply": it["label"] + ": " * (it["label"] not in bare)}
                for it in _words("property", options.items())
            ],
            "actions": _words("function", actions.items()),
            "subtrees": _words("class", subtrees.items()),
            "events": _words("class", ((it.name, "") for _, it in sketch.declared("events"))),
            "values": _words("variable", values.items()) + _words("function", (functions | leaves).items()),
        },
    }


def form(draft: Draft, at: Address) -> dict[str, Any]:
    spot = draft.sketch.spot(at)
    # A child is edited on the diagram, so its key is offered only while it is absent.
    drawn = [it for it in spot.fields if it.form in HOLDERS and (it.required or it.key in spot.entries)]
    fields = [it for it in spot.fields if it.form is not Form.NOTHING and it not in drawn]
    described = {
        "at": at,
        "kind": spot.kind and spot.kind.name,
        "summary": spot.kind and spot.kind.summary,
        "is_hole": spot.is_hole,
        "fields": [_field(it, spot, draft.texts[at.file]) for it in fields],
        "case": gestures.case_of(draft, at) if gestures.is_case(spot) else None,
        "locals": names.local_names(draft.sketch, spot),
    }
    with suppress(Error):
        described["yaml"] = gestures.copy(draft, at)
    return described


def _field(field: Field, spot: Spot, text: Text) -> dict[str, Any]:
    """`span` is where its value stands, as a line and a column for each end."""
    described = {
        "key": field.key,
        "form": field.form.name.lower(),
        "wants": field.form.value,
        "description": field.description,
        "words": field.words,
        "is_required": field.required,
        "is_own": gestures.is_own(field, spot.kind),
        "value": "",
    }
    if field.key not in spot.entries:
        return described
    value = spot.entries[field.key].value
    is_data = field.form in BRACKETS and value.shape != "scalar"
    start = value.line, text.column(value.start) + 1 + bool(value.style)
    return described | {
        "value": text.on_one_line(value)[1:-1] if is_data else value.text,
        "is_nested": bool(value.entries) and not is_data,
        "span": [*start, text.text.count("\n", 0, value.end) + 1, text.column(value.end) + 1],
    }


def _is_imported(leaf: object) -> bool:
    """Such as `dataclass`, which a file of leaves holds only because it uses it."""
    return (
        leaf is not None and str(getattr(leaf, "__module__", "")).partition(".")[0] in sys.stdlib_module_names
    )


def _called(sketch: Sketch) -> dict[str, Any]:
    """The actions that the text names, which may have no Python yet."""
    calls = (spot.text("do") for root in sketch.roots for spot in root.walk())
    return dict.fromkeys(name for call in calls if (name := call.partition("(")[0].strip()).isidentifier())


def _declarations(sketch: Sketch) -> Iterator[dict[str, Any]]:
    groups = dict.fromkeys(("groups", entry.name) for _, entry in sketch.declared("groups"))
    # A tree inside a world file has only a blackboard.
    for section in [*((word,) for word in _SECTIONS), *groups][: 1 if sketch.home.route else None]:
        rows: dict[str, dict[str, str]] = {}
        for address, entry in sketch.declared(*section):
            rows.setdefault(
                entry.name, {"name": entry.name, "value": sketch.texts[address.file].on_one_line(entry.value)}
            )
        yield {"section": section, "rows": list(rows.values())}


def _group_of(kind: NodeKind) -> str:
    return _ORDER[-1] if ".bridges." in kind.lower.__module__ else _GROUPS.get(kind.family, "Actions")


def _item(group: str, label: str, kind: NodeKind, description: str, value: str = "") -> dict[str, Any]:
    described = {"group": group, "label": label, "description": description, "family": kind.family}
    return described | {"kind": kind.name, "value": value, "can_wrap": bool(gestures.holders(kind))}


def _words(kind: str, described: Iterable[tuple[str, str]]) -> list[dict[str, Any]]:
    return [{"label": word, "type": kind, **({"info": text} if text else {})} for word, text in described]
