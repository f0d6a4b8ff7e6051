"""Swaps an edited tree in under running agents."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bt_critters.agents.agent import Agent, refuse_mid_tick
from bt_critters.agents.blackboard import Blackboard
from bt_critters.agents.loading import tree_from
from bt_critters.agents.migration import Migration
from bt_critters.agents.ticking import retiring
from bt_critters.base.errors import Error, FileError
from bt_critters.base.files import PathLike, read_source, source_from_text
from bt_critters.base.stamps import Stamp, noting_files
from bt_critters.language.variables import convert

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree

_COMPILED = ("_agent_class", "_traced_class", "_traced_plan", "_crowd_code", "fingerprint")


def reload_file(tree: Tree, other: PathLike | None, text: str | None, leaves: object) -> None:
    """Swap in the tree's own file or an `other`, which is taken to hold `text` if that is given."""
    path = tree.path if other is None else os.fspath(other)
    if path is None and text is None:
        raise Error("this tree did not come from a file; pass reload() a path, or text=")
    stamps = {path: Stamp(path)} if path else {}
    try:
        with noting_files(stamps):
            source = read_source(path or "") if text is None else source_from_text(text, path or "<text>")
            edited = tree_from(source, leaves, tree.host.functions, tree.kinds, depth=2)
        swap(tree, edited)
    except Error:
        if other is None and text is None:
            # The fix may be made in a file that only the broken edit includes.
            tree._file_stamps |= stamps
        raise
    tree.path, tree._file_stamps = path, stamps if path else {}


def swap(tree: Tree, edited: Tree) -> None:
    """Make `tree` behave as `edited`. All that can be refused is checked before anything changes."""
    refuse_mid_tick("reload the tree of", lambda agent: agent.tree is tree)
    with retiring(tree._classes):
        _swap(tree, edited)


def _swap(tree: Tree, edited: Tree) -> None:
    agents = tree.agents
    agent_class = edited._agent_class if agents else None
    migration = Migration(tree.plan, edited.plan)
    groups = list(tree._groups)
    for foreign in {agent.shared for agent in agents} - set(groups):
        edited._checked_group(foreign)
    for board in (*groups, *(agent.blackboard for agent in agents)):
        _kept_values(board, edited._shared_class if board in tree._groups else edited._blackboard_class)
    finishers = [crowd._prepare_reload(edited) for crowd in tree._crowds]

    failures = [failure for agent in agents for failure in agent._halt_actions(migration.dropped)]
    successors = {group: _rehouse(group, edited._shared_class) for group in groups}
    for name in _COMPILED:
        vars(tree).pop(name, None)
    tree._classes.clear()
    tree.definition, tree.host, tree.plan = edited.definition, edited.host, edited.plan
    tree._blackboard_class, tree._shared_class = edited._blackboard_class, edited._shared_class
    tree.shared = successors[tree.shared]
    tree._groups.clear()
    tree._groups.update(successors.values())
    if agent_class:
        tree._agent_class = tree._adopt(agent_class)
    for agent in agents:
        _move(agent, tree, migration, successors)
    for finish in finishers:
        failures += finish(successors)
    if failures:
        raise failures[0]


def transfer(agent: Agent, tree: Tree, group: Blackboard) -> None:
    """Move one agent to another tree, as a reload would, and into `group`."""
    migration = Migration(agent.tree.plan, tree.plan)
    tree.require_leaves()
    _kept_values(agent.blackboard, tree._blackboard_class)
    failures = agent._halt_actions(migration.dropped)
    agent.tree._agents.discard(agent)
    _move(agent, tree, migration, {agent.shared: group})
    if failures:
        raise failures[0]


def _move(agent: Agent, tree: Tree, migration: Migration, groups: dict[Blackboard, Blackboard]) -> None:
    agent._state = migration.apply(agent._state)
    agent.blackboard = _rehouse(agent.blackboard, tree._blackboard_class)
    agent.shared = groups.get(agent.shared, agent.shared)
    stream, first_values = agent._origin
    agent._origin = (
        stream,
        first_values and {name: first_values[name] for name in agent.blackboard if name in first_values},
    )
    agent.__class__ = tree._agent_class
    tree._enrol(agent)
    if agent._trace is not None and agent._trace.active:
        agent._trace.clear(tree._traced_plan)
        agent.__class__ = tree._traced_class


def _kept_values(board: Blackboard, new_class: type[Blackboard]) -> Iterable[tuple[str, Any]]:
    kept = []
    for name, variable in new_class._variables.items():
        if name in board:
            is_unchanged = board._variables[name].type.is_like(variable.type)
            try:
                kept.append((name, board[name] if is_unchanged else convert(board[name], variable.type)))
            except ValueError as error:
                message = f"a running agent's `{name}` does not fit its new type: {error}"
                raise FileError(
                    variable.position, message, "keep the old type, or give the variable a new name"
                ) from None
    return kept


def _rehouse(board: Blackboard, new_class: type[Blackboard]) -> Blackboard:
    """The same variables in the new layout. A generator that still holds `board` reaches them too."""
    values = _kept_values(board, new_class)
    if board._variables.keys() == new_class._variables.keys():
        board.__class__, successor = new_class, board
    else:
        successor = new_class()
        board._forward_to(successor)
    for name, value in values:
        setattr(successor, name, value)
    return successor
