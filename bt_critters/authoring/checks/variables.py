"""Warns of variables that nothing reads, and of writes that a critter's memory ignores."""

from __future__ import annotations

import ast
import inspect
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bt_critters.authoring.checks.critter_memory import why_ignored
from bt_critters.authoring.syntax import callee, is_use, names_read, variables_by_name
from bt_critters.base.errors import FileError, Findings, Position, Source
from bt_critters.base.files import read_source
from bt_critters.compiler.leaves import Host
from bt_critters.compiler.plan import Assign, Plan
from bt_critters.compiler.values import Const, Device
from bt_critters.language.expressions import dotted_name
from bt_critters.language.nodes import Definition, Node
from bt_critters.language.variables import AGENT, VECTORS
from bt_critters.nodes.events import wait_for

MAX_NEIGHBOURS_SEARCHED = 200
_ACCESS_IN_PYTHON = re.compile(r"""\.(\w+)|\[["'](\w+)["']\]""")
_FOR_THE_HOST = re.compile(r"#.*\b(host|leaf|leaves)\b", re.IGNORECASE)


def warn_of_unread_variables(
    definition: Definition, plans: list[Plan], host: Host, findings: Findings
) -> None:
    if definition.root.position is None:
        return
    source = definition.root.position.source
    read, is_whole = _names_read_under(definition.root), not findings.errors
    for subtree in definition.subtrees.values():
        inside = _names_read_under(subtree.root)
        read |= inside - subtree.params.keys() - subtree.locals.keys()
        own = [("parameter", name, subtree.position) for name in subtree.params]
        own += [("local", name, variable.position) for name, variable in subtree.locals.items()]
        for what, name, position in own if is_whole and is_in(subtree.root.position, source) else ():
            # A caller that passes a variable may be asking for an event's field.
            if name not in inside and not (what == "parameter" and name in _filled_by_events(subtree.root)):
                message = f"the {what} `{name}` of `{subtree.name}` is never read"
                findings.warn(position, message, "use it, or remove it")
    declared = variables_by_name(definition)
    if "near" in read or any(AGENT in (each.type, each.type.item) for each in declared.values()):
        # Other agents of this tree read `other.speed`, and `near` reads whichever vector is the position.
        read |= {name.rpartition(".")[2] for name in read}
        read |= {name for name, each in declared.items() if each.type in VECTORS and "near" in read}
    unread = {
        name: each for name, each in declared.items() if name not in read and is_in(each.position, source)
    }
    if not unread:
        return
    group = rf"(?:{'|'.join(definition.all_groups)})\."
    excused = _maybe_read_in_errors(source, findings) | set(re.findall(rf"`(?:{group})?(\w+)`", source.text))
    has_leaves = any(plan.leaves for plan in plans)
    if has_leaves:
        excused.update(
            a or b for text in _host_code(host, source) for a, b in _ACCESS_IN_PYTHON.findall(text)
        )
    mentions = Counter(re.findall(rf"{group}\w+", source.text))
    for name, variable in unread.items():
        # A shared variable that this tree writes is there for another tree to read.
        if not (variable.name in excused or mentions[name] or is_for_the_host(variable.position)):
            fix = "remove it, or mark its line with `# for the host`"
            findings.warn(variable.position, f"the variable `{name}` is never read", fix)


def _names_read_under(root: Node) -> set[str]:
    """What a `use` names may be a parameter or a variable."""
    used = {callee(node) for node in root.walk() if is_use(node)}
    return used | {name for node in root.walk() for name in names_read(node)}


def _filled_by_events(root: Node) -> set[str]:
    calls = (node.value.syntax for node in root.walk() if node.kind is wait_for)
    return {dotted_name(part) for call in calls for part in ast.walk(call)}


def is_for_the_host(position: Position | None) -> bool:
    return bool(position and _FOR_THE_HOST.search(position.excerpt()))


def is_in(position: Position | None, source: Source) -> bool:
    return position is not None and position.source.name == source.name


def _maybe_read_in_errors(source: Source, findings: Findings) -> set[str]:
    """A node with an error was not read in full, and a misspelt name was meant as another."""
    if not (errors := findings.errors):
        return set()
    repeated = {word for word, count in Counter(re.findall(r"\w+", source.text)).items() if count > 1}
    on_faulty_lines = " ".join(
        f"{error.fix} {error.position and error.position.excerpt()}" for error in errors
    )
    return repeated | set(re.findall(r"\w+", on_faulty_lines))


def _host_code(host: Host, tree: Source) -> Iterator[str]:
    """The text of the files that define the leaves or, if none were given, of those beside the tree."""
    files: set[Path] = set()
    if host.leaves is None and Path(tree.name).is_file():
        files.update(islice(Path(tree.name).parent.glob("*.py"), MAX_NEIGHBOURS_SEARCHED))
    for leaf in (host.leaves or {}).values():
        with suppress(TypeError, OSError):
            files.add(Path(inspect.getfile(inspect.unwrap(getattr(leaf, "func", leaf)))))
    for file in filter(Path.is_file, files):
        with suppress(FileError):
            yield read_source(file).text


def warn_of_ignored_writes(plan: Plan, findings: Findings) -> None:
    if plan.definition.critter is None:
        return
    for block in plan.all_blocks:
        for write in block.statements:
            match write:
                case Assign(target=Device(name="memory", arguments=(Const(value=slot),))):
                    if fault := why_ignored(
                        slot, write.value.value if isinstance(write.value, Const) else None
                    ):
                        findings.warn(write.site.position, f"this write is ignored: {fault[0]}", fault[1])
