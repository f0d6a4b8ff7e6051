"""What is being watched: where its agents are, how it steps, and how to meet its thread between ticks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from bt_critters.agents.agent import Agent
from bt_critters.agents.contract import AnyAgent
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error, Source
from bt_critters.studio.minds import Mind

if TYPE_CHECKING:
    from bt_critters.studio.stand_ins import StandIns

MAX_LISTED_AGENTS = 100
Callback = Callable[[], object]


class Picture(NamedTuple):
    """A world at one moment: plain data about it, and its hexes."""

    summary: dict[str, Any]
    hexes: bytes


class Subject:
    """This base has no agents, as for a file of templates. Only `before_next_tick` suits any thread."""

    kind = "templates"
    stand_ins: StandIns | None = None
    # While a mistake keeps the file from opening: the text with it, its message, and a way to try again.
    broken: Source | None = None
    problem = ""
    reopen: Callable[[], Subject] | None = None

    def __init__(self, name: str, templates: Sequence[Source] = ()) -> None:
        self.name, self.templates = name, list(templates)

    @property
    def steps(self) -> int | None:
        """The world's own count, if it keeps one."""
        return None

    @property
    def has_died_out(self) -> bool:
        return False

    def step(self) -> None:
        """Take one step, where the studio and not a host runs the simulation."""

    def record(self) -> None:
        """Called after every step, whether or not anyone is looking."""

    def picture(self) -> Picture | None:
        return None

    def attach(self, after_step: Callback) -> Callback:
        """Have the host's thread call `after_step`, and give a way to end that."""
        return lambda: None

    def before_next_tick(self, between_ticks: Callback) -> None:
        """Have the host's thread call this soon, even if the watched agent no longer ticks."""

    def roster(self, query: str) -> dict[str, Any]:
        """How many agents there are, and the key and label of the first few that match."""
        count, entries = self._entries(query.casefold())
        matching = (entry for entry in entries if query.casefold() in entry[1].casefold())
        return {"count": count, "query": query, "agents": list(islice(matching, MAX_LISTED_AGENTS))}

    def first(self) -> Mind | None:
        return next((self.mind(key) for key, _ in self._entries("")[1]), None)

    def mind(self, key: str) -> Mind:
        raise Error("that agent is no longer there; pick another")

    def _entries(self, query: str) -> tuple[int, Iterable[tuple[str, str]]]:
        """The number of agents, and at least those that match `query`."""
        return 0, ()


class Agents(Subject):
    """A tree's agents and crowds, or the host's own collection of them, which is read afresh each time."""

    kind = "agents"

    def __init__(self, thing: Any, stand_ins: StandIns | None = None) -> None:
        self._thing, self.stand_ins = thing, stand_ins
        self._trees = self._trees_of(self._named())
        self._called_back: set[Tree] = set()
        if not self._trees:
            raise Error("there are no agents in this collection yet; watch their tree instead")
        super().__init__(", ".join(sorted({tree.name for tree in self._trees})))

    def step(self) -> None:
        for _, each in self._named():
            each.tick()

    def before_next_tick(self, between_ticks: Callback) -> None:
        for tree in self._trees - self._called_back:

            def answer(tree: Tree = tree) -> None:
                self._called_back.discard(tree)
                between_ticks()

            self._called_back.add(tree)
            tree.before_next_tick(answer)

    def mind(self, key: str) -> Mind:
        identity, _, member = key.partition(":")
        for name, each in self._named():
            if str(id(each)) == identity and not _is_crowd(each):
                return Mind(key, _label(name, each), each, self.stand_ins)
            if str(id(each)) == identity and member.isdecimal() and int(member) in each:
                return Mind(key, f"{each.tree.name} {member}", each[int(member)])
        return super().mind(key)

    def _named(self) -> list[tuple[object, Any]]:
        thing = self._thing
        if isinstance(thing, Tree):
            return list(enumerate([*thing.agents, *thing.crowds]))
        if hasattr(thing, "tick"):
            return [("", thing)]
        return list(thing.items() if isinstance(thing, Mapping) else enumerate(thing))

    def _trees_of(self, named: list[tuple[object, Any]]) -> set[Tree]:
        return {self._thing} if isinstance(self._thing, Tree) else {each.tree for _, each in named}

    def _entries(self, query: str) -> tuple[int, Iterable[tuple[str, str]]]:
        named = self._named()
        self._trees = self._trees_of(named) or self._trees

        def entries() -> Iterator[tuple[str, str]]:
            for name, each in named:
                if _is_crowd(each):
                    for member in likely_ids(each.ids, query):
                        yield f"{id(each)}:{member}", f"{each.tree.name} {member}"
                else:
                    yield str(id(each)), _label(name, each)

        return sum(len(each) if _is_crowd(each) else 1 for _, each in named), entries()


def likely_ids(ids: Any, query: str) -> list[int]:
    """Among very many numbered agents, a search that ends in a number starts from that id."""
    number = query.rpartition(" ")[2]
    if number.isdecimal() and len(number) < 19:
        ids = ids[ids.searchsorted(int(number)) :]
    return list(ids[:MAX_LISTED_AGENTS].tolist())


def _is_crowd(thing: object) -> bool:
    return not isinstance(thing, Agent) and hasattr(type(thing), "ids")


def _label(name: object, agent: AnyAgent) -> str:
    own = getattr(agent.context, "name", None)
    if name and isinstance(name, str):
        return name
    return own if own and isinstance(own, str) else f"{agent.tree.name} {name}".rstrip()
