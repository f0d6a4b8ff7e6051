"""Tells which library an XML file was written for, since the same tags mean different things in each."""

from __future__ import annotations

from collections.abc import Container
from typing import Literal

from bt_critters.base.errors import Error, FileError, Findings, suggest
from bt_critters.bridges.btcpp.xml import Element

XmlLibrary = Literal["btcpp3", "btcpp4", "py_trees"]

# With each release of Nav2 goes whether its RoundRobin wraps when the file does not say.
_WRITTEN_FOR: dict[str, tuple[XmlLibrary, bool | None]] = {
    "btcpp3": ("btcpp3", True),
    "btcpp4": ("btcpp4", None),
    "py_trees": ("py_trees", None),
    **dict.fromkeys(("humble", "iron"), ("btcpp3", True)),
    **dict.fromkeys(("jazzy", "kilted"), ("btcpp4", True)),
    "lyrical": ("btcpp4", False),
}
# A sign is a node's ID, an attribute of any node, or both.
_SIGNS: dict[XmlLibrary, str] = {
    "btcpp3": """SubTreePlus BlackboardCheckInt BlackboardCheckBool BlackboardCheckDouble
        BlackboardCheckString RetryUntilSuccesful .__shared_blackboard .__autoremap Parallel.threshold
        Parallel.success_threshold""",
    "btcpp4": """Script.code ScriptCondition.code Precondition.if SequenceWithMemory ParallelAll AsyncSequence
        AsyncFallback TryCatch RunOnce LoopInt.queue LoopBool.queue LoopDouble.queue LoopString.queue
        WasEntryUpdated SkipUnlessUpdated WaitValueUpdate Parallel.success_count Parallel.failure_count
        ._autoremap ._skipIf ._failureIf ._successIf ._while ._onSuccess ._onFailure ._onHalted ._post""",
    "py_trees": """Selector selector sequence fallback parallel Sequence.memory Fallback.memory
        Parallel.policy Repeat.num_success Retry.num_failures Timeout.duration OneShot.policy Condition.status
        PassThrough RunningIsFailure RunningIsSuccess FailureIsSuccess FailureIsRunning SuccessIsFailure
        SuccessIsRunning""",
}
_NEVER_IN_PY_TREES = """Action.ID Condition.ID Control.ID Decorator.ID ReactiveSequence ReactiveFallback
    SequenceStar RetryUntilSuccessful ForceSuccess ForceFailure KeepRunningUntilFailure SetBlackboard"""
_SINCE_LYRICAL = """RoundRobin.wrap_around PathHandlerSelector NonblockingSequence PersistentSequence
    PauseResumeController IsWithinPathTrackingBounds ToggleCollisionMonitor CheckPoseOccupancy
    CheckStopStatus"""


def stated(written_for: str | None) -> tuple[XmlLibrary | None, bool | None]:
    """The library, and whether RoundRobin wraps, for the host's word."""
    if written_for is None:
        return None, None
    if written_for not in _WRITTEN_FOR:
        raise Error(
            f"XML cannot be read as written for `{written_for}`; {suggest(written_for, _WRITTEN_FOR)}"
        )
    return _WRITTEN_FOR[written_for]


def library_of(root: Element, own: Container[str], findings: Findings) -> XmlLibrary | None:
    """None if the file does not show. `own` has the IDs of the user's own nodes, which are no sign."""
    if marker := root.attributes.get("BTCPP_format"):
        if marker.text.strip() not in ("3", "4"):
            message = f"this release reads BehaviorTree.CPP formats 3 and 4, not `{marker.text}`"
            raise FileError(marker.position, message, "upgrade bt-critters")
        return "btcpp3" if marker.text.strip() == "3" else "btcpp4"
    found = _signs_in(root, own)
    sections = {section.tag.lower(): section for section in root.children}
    may_be_py_trees = found.keys().isdisjoint(_NEVER_IN_PY_TREES.split()) and "treenodesmodel" not in sections
    imports = any("path" not in sections[tag].attributes for tag in sections.keys() & {"import", "include"})
    if may_be_py_trees and (imports or not found.keys().isdisjoint(_SIGNS["py_trees"].split())):
        return "py_trees"
    for library in ("btcpp3", "btcpp4"):
        if not found.keys().isdisjoint(_SIGNS[library].split()):
            return library
    if "Parallel" not in found:
        return None
    # Version 3 needs a threshold, so this is one of the other two. py_trees needs the main tree's name.
    if not may_be_py_trees or "main_tree_to_execute" not in root.attributes:
        return "btcpp4"
    findings.warn(
        found["Parallel"].position,
        "this file is read as py_trees' XML, where a Parallel succeeds when one child does",
        'write policy="success_on_one" if so, or BTCPP_format="4" on `root` if it needs all its children',
    )
    return "py_trees"


def is_since_lyrical(root: Element) -> bool:
    return not _signs_in(root, ()).keys().isdisjoint(_SINCE_LYRICAL.split())


def _signs_in(root: Element, own: Container[str]) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for tree in root.children:
        for node in tree.descendants() if tree.tag == "BehaviorTree" else ():
            names = ["", node.tag, node.node_id] if node.node_id not in own else [""]
            for name in names:
                for sign in (name, *(f"{name}.{key}" for key in node.attributes)):
                    found.setdefault(sign, node)
    return found
