"""The place in a world for actors that native code runs in bulk, as Critter World's kernel runs critters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from bt_critters.agents.migration.migration import Report
    from bt_critters.agents.saving.json_values import Codec
    from bt_critters.base.stored import Format
    from bt_critters.worlds.actor import Actor


class NativePopulation(Protocol):
    """Its members are Actors that are made only on demand. They take whole turns, in order of arrival,
    after the world's other actors think and before those act. The world never calls it for each member.
    """

    next_id: int  # Members and other actors are numbered in one series.

    @property
    def member_class(self) -> type[Actor]: ...

    @property
    def members(self) -> Sequence[Actor]: ...

    def members_with_state(self) -> list[Actor]:
        """Those that may have modules, a name or attributes. It is quick however many others there are."""

    def is_alive(self, member: Any) -> bool: ...

    def find(self, name: str | int) -> Actor | None: ...

    def remove(self, member: Any) -> None: ...

    # Taking turns

    @property
    def lock(self) -> AbstractContextManager[object]:
        """Held for each step, so that a reload from another thread waits for its end."""

    @property
    def needs_python(self) -> bool:
        """Whether a turn may run the host's code, which could then see or change the world."""

    def prepare(self) -> None:
        """Do any slow work that must come before a step, while Ctrl-C can still break it off."""

    def take_turns(self, step: int, is_listened_to: bool) -> None:
        """Take the turns up to the end of `step`. With `is_listened_to`, report every birth and death."""

    def run_alone(self, last_step: int) -> int:
        """Take whole steps towards `last_step`, with nothing else in them. Returns the step reached."""

    def stop_soon(self) -> None:
        """From a signal handler: make `run_alone` return when its current step ends."""

    def raise_failure(self) -> None:
        """Raise, once, the first exception of the turns just taken. It ended only its own turn."""

    # Saving

    @property
    def saved_format(self) -> Format: ...

    @property
    def world_attributes(self) -> frozenset[str]:
        """The attributes of its world that `save` covers, or that loading makes again."""

    def save(self, codec: Codec) -> dict[str, Any]:
        """The `population` section of a saved world, from which its world and members are made again."""

    def load_states(self, section: Mapping[str, Any], codec: Codec, report: Report) -> None:
        """Read what `save` wrote with `codec`, which may refer to the world's other objects."""

    def attributes_of(self, member: Any) -> dict[str, Any]:
        """What the host has set on a member. The world saves these, as it does the member's modules."""

    def set_attributes(self, member: Any, attributes: Mapping[str, Any]) -> None: ...
