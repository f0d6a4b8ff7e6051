"""What a critter passes on to its children: a rule program or a tree, with its code for the machine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, Self

from bt_critters.agents.rows.blackboard import Access, RowBlackboard, row_class
from bt_critters.agents.rows.requests import with_lists_replaced
from bt_critters.base.collector import without_collection
from bt_critters.base.errors import Error, FileError
from bt_critters.compiler.columns import Column
from bt_critters.compiler.leaves import Host, Style
from bt_critters.compiler.machine.assembler import assemble
from bt_critters.compiler.machine.program import Program
from bt_critters.compiler.plan import Act, Event
from bt_critters.compiler.planner import make_plan
from bt_critters.critters.genetics.mutation import cross_programs, mutate_program
from bt_critters.critters.genetics.patching import patchable
from bt_critters.critters.genetics.tree_mutation import TreeParts, cross_trees, mutate_tree
from bt_critters.critters.kernel.linking import WIRING, assemble_rule, link
from bt_critters.critters.rules.critter_file import write_critter
from bt_critters.critters.rules.printer import print_rules
from bt_critters.critters.rules.syntax import Syntax
from bt_critters.critters.rules.trees import program_definition, program_of
from bt_critters.language.nodes import CritterHeader, Definition, Node, shared_key
from bt_critters.language.outline import Place, outline
from bt_critters.language.variables import TEXT
from bt_critters.language.yaml.writer import write_yaml_tree

if TYPE_CHECKING:
    from bt_critters.critters.kernel.linking import Fragment

# What a tree's child has from its parent, unless it is compiled afresh.
_INHERITED = ("header", "host", "labels", "defaults", "rules", "numbered_rules", "kin", "cleans_up")


class Genome(ABC):
    """Immutable, so one may be added to many worlds and is compiled only once.

    One sent to another process is compiled again there, since hashes of text differ between processes.

    `header` is that of the critter it came from. Genomes that can mate have the same `kin`.
    `code` needs `registers`; `defaults` are its variables' first values.
    """

    language: str
    suffix: str
    header: CritterHeader
    host: Host
    _key: object
    _hash: int
    kin: int
    # How many rules count towards complexity, and how many of those `last_rule` can name.
    rules: int
    numbered_rules: int
    code: bytes
    registers: int
    defaults: list[int]
    labels: tuple[str, ...] = ()
    cleans_up = False
    # What serves the code's pauses and faults. Linked rules have neither.
    program: Program | None

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Genome) and self._hash == other._hash and self._key == other._key

    @property
    @abstractmethod
    def definition(self) -> Definition: ...

    @property
    @abstractmethod
    def text(self) -> str:
        """The rules, or the YAML."""

    @abstractmethod
    def file_text(self, header: CritterHeader) -> str:
        """A critter file that loads as this program."""

    @abstractmethod
    def rule_text(self, number: int) -> str: ...

    @abstractmethod
    def descendant(self, partner: Self | None, mutations: int, random: Random) -> Genome:
        """This genome, crossed with `partner` if there is one, and then mutated."""

    @cached_property
    def board_class(self) -> type[RowBlackboard]:
        """Its `blackboard:`, for which a row is a function that gives the variables' cells."""
        return _board_class(self.program, self.program.blackboard) if self.program else RowBlackboard

    @cached_property
    def group_classes(self) -> dict[str, type[RowBlackboard]]:
        """For each group's name, a class whose row gives the cells of all the groups."""
        if not (program := self.program):
            return {"shared": RowBlackboard}
        return {
            group: _board_class(program, {name: program.shared[shared_key(group, name)] for name in names})
            for group, names in program.plan.definition.all_groups.items()
        }

    @cached_property
    def traced(self) -> TracedGenome:
        """The same behaviour, with a pause for everything that a trace records."""
        return TracedGenome(self.definition, self.host, self.labels)


class RuleGenome(Genome):
    language, suffix = "rules", ".txt"
    syntax: Syntax
    kin = 0
    program = None

    def __init__(
        self,
        syntax: Syntax,
        header: CritterHeader,
        parents: tuple[RuleGenome, ...] = (),
        written: Definition | None = None,
    ) -> None:
        """The code of rules that `parents` have is reused. `written` is the tree as its file gave it."""
        known: dict[int, Fragment] = {}
        for parent in parents:
            known.update(zip(map(id, parent.syntax.parts), parent._fragments, strict=True))
        fragments = [known.get(id(rule)) or assemble_rule(rule) for rule in syntax.parts]
        self._fragments: list[Fragment] = fragments
        self._written = written
        self._key = self.syntax = syntax
        self._hash = hash(tuple([fragment.digest for fragment in fragments]))
        self.header, self.host, self.defaults = header, parents[0].host if parents else Host(), []
        self.rules = self.numbered_rules = len(fragments)
        self.code = link(fragments)
        self.registers = max([fragment.registers for fragment in fragments])

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleGenome, (self.syntax, self.header, (), self._written)

    @property
    def definition(self) -> Definition:
        return self._written or program_definition(self.syntax, self.header)

    @property
    def text(self) -> str:
        return print_rules(self.syntax)

    def file_text(self, header: CritterHeader) -> str:
        return write_critter(header, self.syntax)

    def rule_text(self, number: int) -> str:
        return print_rules(self.syntax.parts[number - 1])

    def descendant(self, partner: RuleGenome | None, mutations: int, random: Random) -> Genome:
        syntax = cross_programs(self.syntax, partner.syntax, random) if partner else self.syntax
        for _ in range(mutations):
            syntax = mutate_program(syntax, random).program
        if syntax == self.syntax:
            return self
        return RuleGenome(syntax, self.header, (self, partner) if partner else (self,))


class TreeGenome(Genome):
    language, suffix = "yaml", ".yaml"
    _tracing = False

    def __init__(self, definition: Definition, host: Host, labels: tuple[str, ...] = ()) -> None:
        """Texts keep the numbers that they have in `labels`, so that mutants can share variables."""
        if definition.critter is None:
            raise FileError(definition.root.position, "this tree is not a critter", "add `critter: {}` to it")
        self.header, self.host, self.labels = definition.critter, host, labels
        self._take(TreeParts(definition))
        self._compile()

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeGenome, (self._definition, Host(self.host.leaves, self.host.functions), self.labels)

    @cached_property
    def program(self) -> Program:  # type: ignore[override]
        plan = make_plan(self._definition, self.host, numeric=True, tracing=self._tracing)
        for leaf in plan.leaves.values():
            if leaf.style is Style.VECTORIZED:
                message = f"the leaf `{leaf.name}` is vectorized, but critters take their turns one by one"
                raise FileError(self._definition.root.position, message, "write it for one critter")
        return assemble(with_lists_replaced(plan), replace(WIRING, labels=self.labels))

    @property
    def definition(self) -> Definition:
        return self._definition

    @cached_property
    def text(self) -> str:
        return write_yaml_tree(self._definition)

    def file_text(self, header: CritterHeader) -> str:
        return write_yaml_tree(replace(self._definition, critter=header))

    def rule_text(self, number: int) -> str:
        rule = _rules_in(outline(self._definition))[number - 1]
        return write_yaml_tree(Definition("", rule)).partition("tree:")[2].strip("\n")

    def descendant(self, partner: TreeGenome | None, mutations: int, random: Random) -> Genome:
        line = [self]

        def build(tree: TreeParts) -> None:
            line.append(line[-1]._child(tree))

        if partner:
            cross_trees(self._parts, partner._parts, random, build)
        for _ in range(mutations):
            mutate_tree(line[-1]._parts, random, build)
        return line[-1]

    # A dropped plan is then freed by a quick collection of young objects.
    @without_collection()
    def _child(self, tree: TreeParts) -> TreeGenome:
        child = object.__new__(TreeGenome)
        vars(child).update({name: getattr(self, name) for name in _INHERITED})
        child._take(tree)
        if patched := self._patchable and self._patchable.patched(tree.definition):
            child.code, child.registers, child._patchable = patched.code, patched.registers, patched
            return child
        child._compile()
        if child.labels != self.labels and shares_text(child.program):
            raise Error("its kin could not read a new text that it wrote to a shared variable")
        if not child.program.requests:
            # It is far larger than the code, and few mutants ever need it. Those get it compiled again.
            del child.program
        return child

    def _take(self, tree: TreeParts) -> None:
        self._parts, self._definition = tree, tree.definition
        self._key, self._hash = (tree.definition, self._tracing), tree.digest

    def _compile(self) -> None:
        program, places = self.program, self.program.plan.places
        self._patchable = None if program.requests else patchable(program, self.host, WIRING)
        self.code = self._patchable.code if self._patchable else program.code.tobytes()
        self.registers, self.labels = program.row_size, tuple(program.labels)
        self.defaults = default_cells(program, program.blackboard)
        self.cleans_up = program.plan.clean_up_switch is not None
        self.numbered_rules = len(_rules_in(places))
        self.rules = self.numbered_rules + sum(
            place.node.kind.name == "do" and all(above.node.kind.name != "rules" for above in place.lineage)
            for place in places
        )
        self.kin = hash(self._parts.shape) | 1


class TracedGenome(TreeGenome):
    """`deaths` has, by the index of its place, the event that says that an action was fatal."""

    _tracing = True

    def __init__(self, definition: Definition, host: Host, labels: tuple[str, ...]) -> None:
        super().__init__(definition, host, labels)
        plan = self.program.plan
        self.deaths: dict[int, int] = {}
        for act in (block.exit for block in plan.all_blocks if isinstance(block.exit, Act)):
            self.deaths[act.site.place.index] = len(plan.events)
            sentence = f"it died, as `{act.action}` costs {{}} and that left it no energy"
            plan.events.append(Event(act.site.place, "remark", sentence))


def _rules_in(places: list[Place]) -> list[Node]:
    return [rule.node for place in places if place.node.kind.name == "rules" for rule in place.children]


def shares_text(program: Program) -> bool:
    """Text is held as a label's number, so all that share such a variable need the same labels."""
    return any(column.cell_type == TEXT for column in program.shared.values())


def genome_of(definition: Definition, host: Host) -> Genome:
    syntax = program_of(definition)
    if syntax is None or definition.critter is None:
        return TreeGenome(definition, host)
    return RuleGenome(syntax, definition.critter, written=definition)


def default_cells(program: Program, columns: Mapping[str, Column]) -> list[int]:
    return [
        cell for column in columns.values() for cell in _encoded(program, column, column.variable.default)
    ]


def _encoded(program: Program, column: Column, value: Any) -> list[int]:
    """A variable's value as its cells hold it."""
    return [
        program.labels.encode(item, column.cell_type)
        for item in (value if column.variable.type.item else [value])
    ]


def _board_class(program: Program, columns: Mapping[str, Column]) -> type[RowBlackboard]:
    def access(name: str) -> Access:
        column = columns[name]
        place = slice(column.cells.start, column.cells.stop)

        def read(cells: Callable[[], Any]) -> Any:
            items = [program.labels.decode(cell, column.cell_type) for cell in cells()[place].tolist()]
            return items if column.variable.type.item else items[0]

        def write(cells: Callable[[], Any], value: Any) -> None:
            cells()[place] = _encoded(program, column, value)

        return Access(read, write)

    return row_class(columns, access)
