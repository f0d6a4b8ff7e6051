"""The words through which a crowd and its machine code talk. The code's only argument is their address."""

from __future__ import annotations

from enum import IntEnum, auto

# A member's state. An INTERRUPTED one met an error, and is halted before its next tick. One that is LEAVING
# is CLOSING while its clean-ups run. Machine code runs those whose two lowest bits are READY.
ABSENT, READY, INTERRUPTED, LEAVING, CLOSING = 0, 1, 2, 3, 5
# An ordinary action's slot holds 1 while it runs, and a vectorized one's holds this.
RUNNING = 2
BEGIN = NOBODY = -1


class Header(IntEnum):
    """Each thread of a tick works on a copy. The original stays in one place for the crowd's life."""

    # Addresses of arrays that have an item for each member.
    STATES = 0
    STATUSES = auto()
    IS_RUNNING = auto()
    GENERATIONS = auto()
    STREAMS = auto()
    CLOCKS = auto()
    STEPS = auto()
    SYNCED = auto()
    ROWS = auto()
    # Addresses of a `cells.Descriptor` for each variable, and of the cells of the groups' variables.
    COLUMNS = auto()
    SHARED = auto()
    # The address of the words of the host's values that compiled leaves read.
    OUTSIDE = auto()
    # The address of the addresses of a `queues.Inbox` for each event.
    INBOXES = auto()
    # The address of a `following.SpaceLink`.
    SPACE = auto()
    # Addresses of tables of words, each row of which has CAPACITY members, a multiple of 64. They hold the
    # arguments of vectorized leaves, what a parked member must remember, and a bit for each who is parked.
    ARGUMENTS = auto()
    FRAMES = auto()
    WAITING = auto()
    CAPACITY = auto()
    # The address of a byte for each of REQUESTS requests, which is set if anybody is parked there.
    BUSY = auto()
    REQUESTS = auto()
    # Python objects: an array of a callable for each request; a callable that gives a label's text; and
    # the dict of the members that Python has seen, with a callable that makes one more.
    SERVERS = auto()
    LABELS = auto()
    MEMBERS = auto()
    MAKE_MEMBER = auto()

    # In flicks: this tick's length, and the sum of the steps of all spread ticks.
    STEP = auto()
    WAITED = auto()
    # Run the ids at BATCH from position FIRST up to LAST: from BEGIN, or on from REQUEST with their ANSWERS.
    BATCH = auto()
    FIRST = auto()
    LAST = auto()
    REQUEST = auto()
    ANSWERS = auto()
    # Unless the run IS_PART of a batch, it ends by making the next batch at GATHERED, from these words of
    # WAITING, and gives that batch's request or NOBODY.
    IS_PART = auto()
    GATHERED = auto()
    FIRST_WORD = auto()
    LAST_WORD = auto()

    # If Python raises, the run ends with these set, and with FIRST at the next member.
    ASKED = auto()
    ASKER = auto()
    # What a fault's wording may need. Set them before failing.
    DETAIL = auto()
    LINE = auto()
    # How many members have met faults; the lowest of them, and the number, DETAIL and LINE of its fault.
    FAULTS = auto()
    FAULTED = auto()
    FAULT = auto()
    FAULT_DETAIL = auto()
    FAULT_LINE = auto()
