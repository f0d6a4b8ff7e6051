"""One agent as the studio sees it, whatever runs it. Only the simulation's thread may use these."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from bt_critters.agents.blackboard import contents
from bt_critters.agents.contract import AnyAgent
from bt_critters.agents.tree import Tree
from bt_critters.authoring.syntax import variables_by_name
from bt_critters.base.errors import Error, Findings, Source
from bt_critters.language.kinds import NodeKind
from bt_critters.language.nodes import Definition
from bt_critters.language.reading import read_definition
from bt_critters.language.variables import FLOAT, OBJECT, Type

if TYPE_CHECKING:
    from bt_critters.studio.stand_ins import StandIns

# Values by name, under headings such as "Blackboard".
Groups = dict[str, Mapping[str, Any]]


class Mind:
    """An Agent or a member of a crowd. `key` names it among the agents on offer."""

    # Whether `pause_trace` works.
    can_pause_trace = False

    def __init__(self, key: str, label: str, agent: AnyAgent, stand_ins: StandIns | None = None) -> None:
        self.key, self.label, self.agent = key, label, agent
        self.stand_ins = stand_ins

    @property
    def tree(self) -> Tree:
        """The tree that an edit goes to."""
        return self.agent.tree

    @property
    def name(self) -> str:
        """What an explanation calls it."""
        return self.tree.name

    @property
    def leaves(self) -> Mapping[str, Any] | None:
        """What an edit is checked against. With None, any name will do."""
        return None if self.stand_ins else self.tree.host.leaves

    @property
    def is_alive(self) -> bool:
        return self.agent.alive

    def pause_trace(self, is_paused: bool) -> None:
        """Leave the coming ticks out of the trace, or stop doing so."""

    def written(self) -> Source | None:
        """The text that the tree was read from, unless it was made some other way."""
        position = self.tree.definition.root.position
        is_text = position is not None and (self.tree.path is not None or position.source.name == "<text>")
        return position.source if position and is_text else None

    def generated(self) -> str:
        return self.tree.to_yaml()

    def values(self) -> Groups:
        return {"Blackboard": contents(self.agent.blackboard), "Shared": contents(self.agent.shared)}

    def write(self, group: str, name: str, value: Any) -> None:
        if group not in ("Blackboard", "Shared"):
            raise Error(f"`{name}` cannot be changed from here; only variables can")
        (self.agent.shared if group == "Shared" else self.agent.blackboard)[name] = value

    def read(self, source: Source) -> Definition:
        return read_strictly(source, self.tree.kinds)

    def apply(self, source: Source) -> None:
        """Hot-reload every agent that runs this tree."""
        leaves = self.stand_ins and self.stand_ins.leaves_for(self.read(source))
        self.tree.reload(text=source.text, leaves=leaves)

    def types(self) -> dict[str, Type]:
        """The names that a breakpoint's expression may read."""
        variables = variables_by_name(self.tree.definition)
        return {"now": FLOAT, "dt": FLOAT, "context": OBJECT} | {
            name: it.type for name, it in variables.items()
        }

    def readings(self) -> dict[str, Any]:
        """The present value of each of those."""
        agent = self.agent
        values = contents(agent.blackboard) | {
            f"shared.{name}": it for name, it in contents(agent.shared).items()
        }
        values = {name: it.tolist() if hasattr(it, "tolist") else it for name, it in values.items()}
        return {"now": agent.now, "dt": agent.dt, "context": agent.context} | values

    def sensors(self) -> Mapping[str, Callable[..., Any]]:
        """The functions that a breakpoint's expression may call: only those known to change nothing."""
        return {}


def read_strictly(source: Source, kinds: Iterable[NodeKind] = ()) -> Definition:
    """Read a tree without compiling it. Its errors are raised, and its warnings dropped."""
    findings = Findings()
    definition = read_definition(source, findings, kinds)
    findings.raise_errors()
    return definition
