"""What a node answers when it is ticked."""

from enum import IntEnum


class Status(IntEnum):
    FAILURE = 0
    SUCCESS = 1
    RUNNING = 2

    def __str__(self) -> str:
        return self.name


class Skipped(IntEnum):
    """A fourth answer, for trees imported from BehaviorTree.CPP. It never leaves the tree."""

    SKIPPED = 3

    def __str__(self) -> str:
        return self.name


Answer = Status | Skipped

FAILURE, SUCCESS, RUNNING = Status
SKIPPED = Skipped.SKIPPED
