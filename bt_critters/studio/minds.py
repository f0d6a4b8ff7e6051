"""One agent as the studio sees it, whatever runs it. Only the simulation's thread may use these."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from bt_critters.agents.blackboard import Blackboard, contents
from bt_critters.agents.contract import AnyAgent
from bt_critters.agents.rows.agent import RowAgent
from bt_critters.agents.tree import Tree
from bt_critters.authoring.syntax import variables_by_name
from bt_critters.base.errors import Error
from bt_critters.language.variables import FLOAT, OBJECT, Type

if TYPE_CHECKING:
    from bt_critters.studio.stand_ins import StandIns

# Values by name, under headings such as "Blackboard".
Groups = dict[str, Mapping[str, Any]]


class Mind:
    """An Agent or a member of a crowd. `key` names it among the agents on offer."""

    # False once the host has taken it out of the collection that is watched.
    is_listed = True

    def __init__(self, key: str, label: str, agent: AnyAgent, stand_ins: StandIns | None = None) -> None:
        self.key, self.label, self.agent = key, label, agent
        self.stand_ins = stand_ins

    @property
    def tree(self) -> Tree:
        return self.agent.tree

    @property
    def name(self) -> str:
        """What an explanation calls it."""
        return self.tree.name

    @property
    def is_alive(self) -> bool:
        return self.is_listed and self.agent.alive

    @property
    def can_pause_trace(self) -> bool:
        return isinstance(self.agent, RowAgent)

    def pause_trace(self, is_paused: bool) -> None:
        """Leave the coming ticks out of the trace, or stop doing so."""
        if isinstance(agent := self.agent, RowAgent):
            agent.pause_trace(is_paused)

    def values(self) -> Groups:
        return {heading: contents(board) for heading, (_, board) in self._boards().items()}

    def declared(self) -> dict[str, Any]:
        """The groups that can be written, the labels of each enum, and the fields of each event."""
        definition = self.tree.definition
        groups = {"Blackboard": definition.blackboard} | {
            _heading(name): it for name, it in definition.all_groups.items()
        }
        return {
            "writable": list(groups),
            "enums": {
                heading: {name: it.labels for name, it in group.items() if it.is_closed}
                for heading, group in groups.items()
            },
            "events": {
                name: {key: it.labels if it.is_closed else str(it.type) for key, it in event.fields.items()}
                for name, event in definition.events.items()
            },
        }

    def write(self, group: str, name: str, value: Any) -> None:
        if group not in (boards := self._boards()):
            raise Error(f"`{name}` cannot be changed from here; only variables can")
        prefix, board = boards[group]
        board[name] = value
        if self.stand_ins:
            self.stand_ins.play.turn.written[prefix + name] = deepcopy(value)

    def send(self, event: str, fields: dict[str, Any]) -> None:
        self.agent.send(event, **fields)
        if self.stand_ins:
            self.stand_ins.play.turn.sent.append({event: deepcopy(fields)})

    def types(self) -> dict[str, Type]:
        """The names that a breakpoint's expression may read."""
        variables = variables_by_name(self.tree.definition)
        return {"now": FLOAT, "dt": FLOAT, "context": OBJECT} | {
            name: it.type for name, it in variables.items()
        }

    def readings(self) -> dict[str, Any]:
        """The present value of each of those."""
        agent = self.agent
        return {"now": agent.now, "dt": agent.dt, "context": agent.context} | variables_of(agent)

    def sensors(self) -> Mapping[str, Callable[..., Any]]:
        """The functions that a breakpoint's expression may call: only those known to change nothing."""
        return {}

    def _boards(self) -> dict[str, tuple[str, Blackboard]]:
        """By their headings, each with what an expression puts before its variables' names."""
        groups = {_heading(name): (f"{name}.", group) for name, group in self.agent.groups.items()}
        return {"Blackboard": ("", self.agent.blackboard)} | groups


def variables_of(agent: AnyAgent) -> dict[str, Any]:
    """By the names that an expression gives them."""
    shared = {
        f"{name}.{key}": it for name, group in agent.groups.items() for key, it in contents(group).items()
    }
    values = contents(agent.blackboard) | shared
    return {name: it.tolist() if hasattr(it, "tolist") else it for name, it in values.items()}


def _heading(group: str) -> str:
    return "Shared" if group == "shared" else group
