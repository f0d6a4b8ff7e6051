"""What a node answers when it is ticked."""

import sys
from enum import EnumType, IntEnum


class _StatusType(EnumType):
    if sys.version_info < (3, 12):
        # NumPy asks each operand's class for hooks that it lacks. Until 3.12, an enum says no in Python code.
        __getattr__ = type.__getattribute__


class Status(IntEnum, metaclass=_StatusType):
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
