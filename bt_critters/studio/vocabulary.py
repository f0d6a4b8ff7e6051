"""The words that the editor offers to complete."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from typing import Any

from bt_critters.compiler.functions import BUILTINS
from bt_critters.critters.rules.words import ACTIONS, MEMORY_NAMES, SENSORS
from bt_critters.language.kinds import Form, standard_kinds
from bt_critters.language.yaml.reader import FILE_KEYS
from bt_critters.studio.scene import Scene

# These serve imported trees, and would only be noise to an author.
_UNOFFERED_BUILTINS = ("btcpp_", "bit_")


def vocabulary(scene: Scene) -> dict[str, list[dict[str, Any]]]:
    """CodeMirror's completions: for a key, after `do:`, after `use:`, in an expression, and in rules."""
    definition, kinds = scene.definition, [*standard_kinds().values(), *scene.kinds]
    options = {field.key: field.description for kind in kinds for field in kind.fields.values()}
    options |= {field.key: field.description for kind in kinds for field in kind.child_options}
    keys = [
        {**word, "apply": f"{word['label']}: "} for word in _words("property", (FILE_KEYS | options).items())
    ]
    bare = {kind.name for kind in kinds if kind.form is Form.NOTHING}
    leaves = {name: inspect.getdoc(leaf) or "" for name, leaf in (scene.leaves or {}).items()}
    leaves = {
        name: text.partition("\n")[0] for name, text in leaves.items() if not name[0].isupper() or "." in name
    }
    variables = {name: str(it.type) for name, it in definition.blackboard.items()}
    variables |= {f"shared.{name}": str(it.type) for name, it in definition.shared.items()}
    senses = dict.fromkeys((*MEMORY_NAMES, *SENSORS, "mem") if definition.critter else (), "")
    functions = {name: it.usage for name, it in BUILTINS.items() if not name.startswith(_UNOFFERED_BUILTINS)}
    rule_words = (*ACTIONS, *SENSORS, *map(str.upper, MEMORY_NAMES), "mem", "random", "and", "or", "mod")
    return {
        "keys": [{**key, "apply": key["label"]} if key["label"] in bare else key for key in keys],
        "actions": _words(
            "function", (leaves | dict.fromkeys(ACTIONS if definition.critter else (), "")).items()
        ),
        "subtrees": _words("class", dict.fromkeys(definition.subtrees, "").items()),
        "values": _words("variable", (variables | senses | {"now": "", "dt": ""}).items())
        + _words("function", (functions | leaves).items()),
        "rules": _words("keyword", dict.fromkeys(rule_words, "").items()),
    }


def _words(kind: str, described: Iterable[tuple[str, str]]) -> list[dict[str, Any]]:
    return [{"label": word, "type": kind, **({"info": text} if text else {})} for word, text in described]
