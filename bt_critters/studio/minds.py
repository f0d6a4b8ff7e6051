"""One agent as the studio sees it, whatever runs it. Only the simulation's thread may use these."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from bt_critters.agents.blackboard import contents, holder_of
from bt_critters.agents.contract import AnyAgent
from bt_critters.agents.tree import Tree
from bt_critters.authoring.syntax import variables_by_name
from bt_critters.base.errors import Error
from bt_critters.language.nodes import group_and_name, shared_key
from bt_critters.language.variables import FLOAT, OBJECT, Type

if TYPE_CHECKING:
    from bt_critters.studio.stand_ins import StandIns

# Values by name, under headings such as "Blackboard".
Groups = dict[str, Mapping[str, Any]]


class Mind:
    """An Agent or a member of a crowd. `key` names it among the agents on offer."""

    # Whether `pause_trace` works.
    can_pause_trace = False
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

    def pause_trace(self, is_paused: bool) -> None:
        """Leave the coming ticks out of the trace, or stop doing so."""

    def values(self) -> Groups:
        return {"Blackboard": contents(self.agent.blackboard), "Shared": _shared(self.agent)}

    def write(self, group: str, name: str, value: Any) -> None:
        if group not in ("Blackboard", "Shared"):
            raise Error(f"`{name}` cannot be changed from here; only variables can")
        written = ".".join(group_and_name(name)) if group == "Shared" else name
        board, variable = holder_of(self.agent, written)
        board[variable] = value
        if self.stand_ins:
            self.stand_ins.play.turn.written[written] = deepcopy(value)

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


def _shared(agent: AnyAgent) -> dict[str, Any]:
    return {shared_key(group, name): board[name] for group, board in agent.groups.items() for name in board}


def variables_of(agent: AnyAgent) -> dict[str, Any]:
    """By the names that an expression gives them."""
    values = contents(agent.blackboard) | {
        ".".join(group_and_name(key)): it for key, it in _shared(agent).items()
    }
    return {name: it.tolist() if hasattr(it, "tolist") else it for name, it in values.items()}
