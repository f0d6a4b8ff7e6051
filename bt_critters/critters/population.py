"""A world's critters, as the population that `World` steps, searches and saves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bt_critters.base.limits import INT_MAX
from bt_critters.critters.critter import Critter
from bt_critters.critters.engine import Engine
from bt_critters.critters.roster import LivingCritters
from bt_critters.critters.saving import FORMAT, describe, restore_states
from bt_critters.worlds.actor import Actor

if TYPE_CHECKING:
    from bt_critters.agents.code import Code
    from bt_critters.agents.migration.migration import Report
    from bt_critters.agents.saving.json_values import Codec
    from bt_critters.critters.kernel.board import Board
    from bt_critters.critters.world import CritterWorld


class CritterPopulation:
    """See `worlds.population.NativePopulation`."""

    member_class = Critter
    saved_format = FORMAT
    world_attributes = frozenset(
        {"name", "settings", "width", "height", "_manna", "_code", "_board", "_engine"}
    )

    def __init__(self, world: CritterWorld, board: Board, code: Code) -> None:
        self.world, self.board, self.code = world, board, code
        self.engine = Engine(world, board, code)
        self.lock = self.engine.lock

    @property
    def next_id(self) -> int:
        return int(self.board.header.next_id)

    @next_id.setter
    def next_id(self, number: int) -> None:
        self.board.header.next_id = number

    @property
    def members(self) -> Sequence[Critter]:
        return LivingCritters(self.engine.roster, self.board)

    def members_with_state(self) -> list[Actor]:
        return [critter for _, critter in sorted(self.engine.roster.kept.items())]

    def is_alive(self, member: Critter) -> bool:
        return member.alive

    def find(self, name: str | int) -> Critter | None:
        roster = self.engine.roster
        if isinstance(name, str):
            return next((critter for critter in roster.kept.values() if critter.name == name), None)
        return roster.find(name)

    def remove(self, member: Critter) -> None:
        """A critter leaves the grid at once. It counts as a death, but leaves no food."""
        self.board.take_off(member.row.start)
        self.engine.depart(member.row.start)

    @property
    def needs_python(self) -> bool:
        return bool(self.engine.roster.kept or self.board.library.needs_python)

    def prepare(self) -> None:
        if not self.engine.is_compiled:
            self.engine.run(0)

    def take_turns(self, step: int, is_listened_to: bool) -> None:
        self.board.header.watch_all = is_listened_to
        while self.board.header.steps < step:
            self.engine.run(step)

    def run_alone(self, last_step: int) -> int:
        self.board.header.watch_all = False
        self.engine.run(min(last_step, INT_MAX))
        return int(self.board.header.steps)

    def stop_soon(self) -> None:
        self.board.header.last_step = 0

    def raise_failure(self) -> None:
        failure, self.engine.failure = self.engine.failure, None
        if failure:
            raise failure

    def save(self, codec: Codec) -> dict[str, Any]:
        return describe(self, codec)

    def load_states(self, section: Mapping[str, Any], codec: Codec, report: Report) -> None:
        restore_states(self, section, codec, report)

    def attributes_of(self, member: Critter) -> dict[str, Any]:
        attributes = {name: value for name, value in vars(member).items() if name not in self._own_attributes}
        return attributes if member.context is member else attributes | {"context": member.context}

    def set_attributes(self, member: Critter, attributes: Mapping[str, Any]) -> None:
        for name, value in attributes.items():
            if name in self._own_attributes:
                raise ValueError(f"it sets `{name}`, which is the framework's")
            setattr(member, name, value)

    @cached_property
    def _own_attributes(self) -> frozenset[str]:
        """Those of a critter that the host has not touched."""
        return frozenset(dir(Critter(self.engine, 0, int(self.board.all_rows()[0])))) - {"context"}
