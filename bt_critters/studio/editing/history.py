"""The one history of changes, whether typed or made on the diagram, and over all the open texts."""

from __future__ import annotations

from bisect import bisect
from collections import deque
from collections.abc import Mapping
from time import monotonic
from typing import NamedTuple

from bt_critters.base.errors import Error

MAX_UNDONE_STEPS = 5000
# Keys that follow each other this closely are undone together.
_TYPING_SECONDS = 0.8


class _Change(NamedTuple):
    start: int
    old: str
    new: str

    @classmethod
    def between(cls, old: str, new: str) -> _Change:
        start = _common_length(old, new)
        tail = _common_length(old[start:][::-1], new[start:][::-1])
        return cls(start, old[start : len(old) - tail], new[start : len(new) - tail])

    def undone(self, text: str) -> str:
        return text[: self.start] + self.old + text[self.start + len(self.new) :]


def _common_length(one: str, other: str) -> int:
    return bisect(range(1, min(len(one), len(other)) + 1), False, key=lambda end: one[:end] != other[:end])


_Step = dict[str, _Change]


class History:
    """Texts are known by their keys, and only what differs is kept."""

    def __init__(self) -> None:
        self._done: deque[_Step] = deque(maxlen=MAX_UNDONE_STEPS)
        self._undone: deque[_Step] = deque()
        self._typing_until = 0.0

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def keys(self) -> set[str]:
        return {key for step in (*self._done, *self._undone) for key in step}

    def record(self, before: Mapping[str, str], after: Mapping[str, str], is_typed: bool = False) -> None:
        if not (old := {key: before[key] for key in after if before[key] != after[key]}):
            return
        if (
            is_typed
            and monotonic() < self._typing_until
            and self._done
            and self._done[-1].keys() == old.keys()
        ):
            old = {key: change.undone(old[key]) for key, change in self._done.pop().items()}
        self._done.append({key: _Change.between(text, after[key]) for key, text in old.items()})
        self._undone.clear()
        self._typing_until = monotonic() + _TYPING_SECONDS if is_typed else 0

    def undo(self, texts: Mapping[str, str]) -> dict[str, str]:
        """The texts that change."""
        return self._turn(self._done, self._undone, texts, "undo")

    def redo(self, texts: Mapping[str, str]) -> dict[str, str]:
        return self._turn(self._undone, self._done, texts, "redo")

    def forget(self, key: str) -> None:
        """Someone else has changed this text. A step that reached back past that would undo their work."""
        for steps in (self._done, self._undone):
            touching = [index for index, step in enumerate(steps) if key in step]
            for _ in range(touching[-1] + 1 if touching else 0):
                steps.popleft()

    def _turn(
        self, source: deque[_Step], target: deque[_Step], texts: Mapping[str, str], verb: str
    ) -> dict[str, str]:
        if not source:
            raise Error(f"there is nothing to {verb}")
        step, self._typing_until = source.pop(), 0
        target.append({key: _Change(start, new, old) for key, (start, old, new) in step.items()})
        return {key: change.undone(texts[key]) for key, change in step.items()}
