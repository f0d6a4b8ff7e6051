"""What a critter passes on to its children: a rule program or a tree, with its code for the machine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, Self

from bt_critters.base.errors import FileError
from bt_critters.compiler.leaves import Host, Style
from bt_critters.compiler.planner import make_plan
from bt_critters.critters.linking import WIRING, assemble_rule, link
from bt_critters.critters.mutation import cross_programs, mutate_program
from bt_critters.critters.tree_mutation import cross_trees, mutate_tree, shape_of
from bt_critters.formats.critter_file import write_critter
from bt_critters.formats.rule_printer import print_rules
from bt_critters.formats.rule_syntax import Syntax
from bt_critters.formats.rule_trees import program_definition, program_of
from bt_critters.formats.yaml_writer import write_yaml_tree
from bt_critters.machine.assembler import assemble
from bt_critters.machine.program import Column, Program
from bt_critters.model.nodes import CritterHeader, Definition
from bt_critters.runtime.tree import Tree

if TYPE_CHECKING:
    from bt_critters.critters.linking import Fragment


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
    _key: Hashable
    _hash: int
    kin: int
    # How many rules count towards complexity, and how many of those `last_rule` can name.
    rules: int
    numbered_rules: int
    code: bytes
    registers: int
    defaults: list[int]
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
    def tree(self) -> Tree:
        return Tree(self.definition, self.host.leaves, self.host.functions)

    @cached_property
    def traced(self) -> TreeGenome:
        """The same behaviour, with a pause for everything that a trace records."""
        return TreeGenome(self.definition, self.host, self.labels, tracing=True)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.program.labels) if self.program else ()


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
    program: Program

    def __init__(
        self, definition: Definition, host: Host, labels: tuple[str, ...] = (), tracing: bool = False
    ) -> None:
        """Texts keep the numbers that they have in `labels`, so that mutants can share variables."""
        if definition.critter is None:
            raise FileError(definition.root.position, "this tree is not a critter", "add `critter: {}` to it")
        plan = make_plan(definition, host, numeric=True, tracing=tracing)
        for leaf in plan.leaves.values():
            if leaf.style is Style.VECTORIZED:
                message = f"the leaf `{leaf.name}` is vectorized, but critters take their turns one by one"
                raise FileError(definition.root.position, message, "write it for one critter")
        self._definition, self.header, self.host = definition, definition.critter, host
        self.program = assemble(plan, replace(WIRING, labels=labels))
        self.code, self.registers = self.program.code.tobytes(), self.program.row_size
        self.defaults = default_cells(self.program, self.program.blackboard)
        self._rules = [
            rule for place in plan.places if place.node.kind.name == "rules" for rule in place.children
        ]
        self.numbered_rules = len(self._rules)
        self.rules = len(self._rules) + sum(
            place.node.kind.name == "do" and all(above.node.kind.name != "rules" for above in place.lineage)
            for place in plan.places
        )
        self.kin = hash(shape_of(definition)) | 1
        self._key = (self.text, tracing)
        self._hash = hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeGenome, (self._definition, Host(self.host.leaves, self.host.functions), self.labels)

    @property
    def definition(self) -> Definition:
        return self._definition

    @cached_property
    def text(self) -> str:
        return write_yaml_tree(self._definition)

    def file_text(self, header: CritterHeader) -> str:
        return write_yaml_tree(replace(self._definition, critter=header))

    def rule_text(self, number: int) -> str:
        rule = self._rules[number - 1].node
        return write_yaml_tree(Definition("", rule)).partition("tree:")[2].strip("\n")

    def descendant(self, partner: TreeGenome | None, mutations: int, random: Random) -> Genome:
        built = [self]

        def build(definition: Definition) -> None:
            # Whichever parent the nodes came from, the child has this one's variables and group.
            own = replace(self._definition, root=definition.root, subtrees=definition.subtrees)
            built.append(TreeGenome(own, self.host, self.labels))

        if partner:
            cross_trees(self._definition, partner.definition, random, build)
        for _ in range(mutations):
            mutate_tree(built[-1].definition, random, build)
        return built[-1]


def genome_of(definition: Definition, host: Host) -> Genome:
    syntax = program_of(definition)
    if syntax is None or definition.critter is None:
        return TreeGenome(definition, host)
    return RuleGenome(syntax, definition.critter, written=definition)


def default_cells(program: Program, columns: Mapping[str, Column]) -> list[int]:
    return [cell for column in columns.values() for cell in encoded(program, column, column.variable.default)]


def encoded(program: Program, column: Column, value: Any) -> list[int]:
    """A variable's value as its cells hold it."""
    return [
        program.encode(item, column.cell_type) for item in (value if column.variable.type.item else [value])
    ]
