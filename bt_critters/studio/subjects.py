"""What is being watched: where its agents are, how it steps, and how to meet its thread between ticks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from bt_critters.agents.agent import Agent
from bt_critters.agents.contract import AnyAgent
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error, Source
from bt_critters.base.files import read_source
from bt_critters.studio.minds import Mind
from bt_critters.studio.programs import ProgramFile, Templates, TreeProgram

if TYPE_CHECKING:
    from bt_critters.components.catalogue import Catalogue
    from bt_critters.studio.stand_ins import StandIns
    from bt_critters.worlds.world import World

MAX_LISTED_AGENTS = 100
MAX_LISTED_PROGRAMS = 50
Made = TypeVar("Made", bound=ProgramFile)
Item = TypeVar("Item")
Callback = Callable[[], object]


class Picture(NamedTuple):
    """A world at one moment: plain data about it, its hexes, and perhaps the id of the critter on each."""

    summary: dict[str, Any]
    hexes: bytes
    critters: Mapping[tuple[int, int], int] = {}


class RosterEntry(NamedTuple):
    """An agent in the list. `note` is a few words, such as which program it has."""

    key: str
    label: str
    note: str = ""


class Subject:
    """This base has no agents, as for a file of templates. Only `before_next_tick` suits any thread.

    `file` is what it was opened from, with `code`. `setup` has any programs that are not trees.
    """

    kind = "templates"
    stand_ins: StandIns | None = None
    world: World | None = None
    file: str | None = None
    code: object = None
    # While a mistake keeps the file from opening, its message.
    problem = ""

    def __init__(self, name: str, catalogue: Catalogue | None = None) -> None:
        self.name, self.catalogue = name, catalogue
        self.setup: list[ProgramFile] = []
        self._known: dict[int, Any] = {}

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

    def picture(self, in_full: bool = False) -> Picture | None:
        return None

    def programs(self) -> list[ProgramFile]:
        running = [program for program in self._running() if program.source]
        self._known = {key: it for key, it in self._known.items() if it[1] in running}
        if self.catalogue and not any(isinstance(it, Templates) for it in self.setup):
            code = [self.catalogue.features, self.catalogue.processors]
            self.setup.append(
                Templates(list(map(_as_loaded, self.catalogue.sources)), self.code if self.file else code)
            )
        return [*running, *self.setup]

    def program_of(self, mind: Mind) -> ProgramFile:
        raise NotImplementedError

    def key_of(self, agent: AnyAgent) -> str:
        crowd = getattr(agent, "crowd", None)
        return str(id(agent)) if crowd is None else f"{id(crowd)}:{getattr(agent, 'id', '')}"

    def label_of(self, mind: Mind) -> str | None:
        """What the list calls this agent now, or None if it has been taken out."""
        return mind.label

    def attach(self, after_step: Callback) -> Callback:
        """Have the host's thread call `after_step`, and give a way to end that."""
        return lambda: None

    def before_next_tick(self, between_ticks: Callback) -> None:
        """Have the host's thread call this soon, even if the watched agent no longer ticks."""

    def roster(self, query: str) -> dict[str, Any]:
        """How many agents there are, and the key and label of the first few that match."""
        count, entries = self._entries(query.casefold())
        matching = (entry for entry in entries if query.casefold() in entry.label.casefold())
        return {"count": count, "query": query, "agents": list(islice(matching, MAX_LISTED_AGENTS))}

    def first(self) -> Mind | None:
        return next((self.mind(entry.key) for entry in self._entries("")[1]), None)

    def mind(self, key: str) -> Mind:
        raise Error("that agent is no longer there; pick another")

    def _running(self) -> Iterable[ProgramFile]:
        return ()

    def _program(self, version: object, make: Callable[[], Made]) -> Made:
        """The same object for as long as this version of a tree runs."""
        if id(version) not in self._known:
            self._known[id(version)] = version, make()
        program: Made = self._known[id(version)][1]
        return program

    @staticmethod
    def _first_few(items: Iterable[Item]) -> Iterator[Item]:
        return islice(items, MAX_LISTED_PROGRAMS)

    def _entries(self, query: str) -> tuple[int, Iterable[RosterEntry]]:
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
            if self.stand_ins:
                self.stand_ins.tick(each)
            else:
                each.tick()

    def before_next_tick(self, between_ticks: Callback) -> None:
        for tree in self._trees - self._called_back:

            def answer(tree: Tree = tree) -> None:
                self._called_back.discard(tree)
                between_ticks()

            self._called_back.add(tree)
            tree.before_next_tick(answer)

    def mind(self, key: str) -> Mind:
        if found := self._find(key):
            return Mind(key, *found, self.stand_ins)
        return super().mind(key)

    def label_of(self, mind: Mind) -> str | None:
        return found[0] if (found := self._find(mind.key)) else None

    def program_of(self, mind: Mind) -> ProgramFile:
        return self._program_for(mind.tree)

    def _program_for(self, tree: Tree) -> ProgramFile:
        return self._program(tree.definition, partial(TreeProgram, tree, self.stand_ins))

    def _running(self) -> Iterable[ProgramFile]:
        users = Counter(dict.fromkeys(sorted(self._trees, key=lambda tree: tree.name), 0))
        for _, each in self._named():
            users[each.tree] += len(each) if _is_crowd(each) else 1
        for tree, count in self._first_few(users.items()):
            (program := self._program_for(tree)).users = count
            yield program

    def _find(self, key: str) -> tuple[str, AnyAgent] | None:
        identity, _, member = key.partition(":")
        named, wanted = self._named(), int(identity) if identity.isdecimal() and len(identity) < 25 else 0
        for name, each in named:
            if id(each) == wanted and not _is_crowd(each):
                return _label(name, each), each
            if id(each) == wanted and member.isdecimal() and int(member) in each:
                return f"{_crowd_label(name, each, named)} {member}", each[int(member)]
        return None

    def _named(self) -> list[tuple[object, Any]]:
        thing = self._thing
        if isinstance(thing, Tree):
            return list(enumerate([*thing.agents, *thing.crowds]))
        if hasattr(thing, "tick"):
            return [("", thing)]
        return list(thing.items() if isinstance(thing, Mapping) else enumerate(thing))

    def _trees_of(self, named: list[tuple[object, Any]]) -> set[Tree]:
        return {self._thing} if isinstance(self._thing, Tree) else {each.tree for _, each in named}

    def _entries(self, query: str) -> tuple[int, Iterable[RosterEntry]]:
        named = self._named()
        self._trees = self._trees_of(named) or self._trees

        def entries() -> Iterator[RosterEntry]:
            for name, each in named:
                if _is_crowd(each):
                    label = _crowd_label(name, each, named)
                    for member in likely_ids(each.ids, query):
                        yield RosterEntry(f"{id(each)}:{member}", f"{label} {member}")
                else:
                    yield RosterEntry(str(id(each)), _label(name, each))

        return sum(len(each) if _is_crowd(each) else 1 for _, each in named), entries()


def _as_loaded(source: Source) -> Source:
    """A saved world has templates of its own, which a file of the same name must not replace."""
    with suppress(Error):
        if source.name.startswith("<") or read_source(source.name).text == source.text:
            return source
    return Source(f"<{source.name}>", source.text)


def likely_ids(ids: Any, query: str) -> list[int]:
    """Among very many numbered agents, a search that ends in a number starts from that id."""
    number = query.rpartition(" ")[2]
    if number.isdecimal() and len(number) < 19:
        ids = ids[ids.searchsorted(int(number)) :]
    return list(ids[:MAX_LISTED_AGENTS].tolist())


def _is_crowd(thing: object) -> bool:
    return not isinstance(thing, Agent) and hasattr(type(thing), "ids")


def _crowd_label(name: object, crowd: Any, named: list[tuple[object, Any]]) -> str:
    if name and isinstance(name, str):
        return name
    return f"{crowd.tree.name} {name} ·" if len(named) > 1 else str(crowd.tree.name)


def _label(name: object, agent: AnyAgent) -> str:
    own = getattr(agent.context, "name", None)
    if name and isinstance(name, str):
        return name
    return own if own and isinstance(own, str) else f"{agent.tree.name} {name}".rstrip()
