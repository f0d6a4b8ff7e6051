"""A tree or a brain as the policy for a Gymnasium environment."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from bt_critters.agents.agent import Agent
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error
from bt_critters.brains.brain import Brain
from bt_critters.brains.evolution.gymnasium_fitness import ACTION_SPACES, action_chooser
from bt_critters.bridges.gymnasium.library import gymnasium, spaces

OBSERVATION, ACTION = "observation", "action"


class Policy:
    """Call it with an observation to get an action, and `reset` it at the start of each episode.

    A tree ticks once for each call, by `dt`, with `env` as its context, and leaves its choice in the variable
    `action`. `inputs` maps its variables to indexes or keys of the observation, or lists them in its order;
    without that, the variable `observation` gets it whole.

    A brain reads the flattened observation, and acts as it does in evolution.
    """

    def __init__(
        self,
        controller: Tree | Brain,
        env: gymnasium.Env[Any, Any],
        *,
        inputs: Mapping[str, Any] | Sequence[str] | None = None,
        dt: float = 1,
    ) -> None:
        if isinstance(env, str | gymnasium.vector.VectorEnv):
            raise Error(f"a policy needs one environment, as from gymnasium.make(), not {env!r:.60}")
        if isinstance(inputs, Sequence):
            inputs = {name: index for index, name in enumerate(inputs)}
        self.env = env
        self._player: _TreePlayer | _BrainPlayer
        if isinstance(controller, Tree):
            self._player = _TreePlayer(controller, env, inputs, dt)
        elif not isinstance(controller, Brain):
            raise Error(f"a policy is made from bt.load() or bt.load_brain(), not {controller!r:.60}")
        elif inputs is None:
            self._player = _BrainPlayer(controller, env)
        else:
            raise Error("`inputs` is for trees; a brain reads the whole observation, in order")

    def __call__(self, observation: Any) -> Any:
        return self._player.act(observation)

    @property
    def agent(self) -> Agent:
        """The tree's agent for this episode, to trace or to inspect."""
        if not isinstance(self._player, _TreePlayer):
            raise Error("a brain's policy has no agent")
        return self._player.agent

    def reset(self, seed: int | None = None) -> None:
        self._player.reset(seed)

    def play(self, seed: int | None = None) -> float:
        """Run one episode of `env`, and give the total reward."""
        # Gymnasium refuses NumPy's integers.
        seed = None if seed is None else operator.index(seed)
        observation, total, is_over = self.env.reset(seed=seed)[0], 0.0, False
        self.reset(seed)
        while not is_over:
            observation, reward, terminated, truncated, _ = self.env.step(self(observation))
            total, is_over = total + float(reward), terminated or truncated
        return total


class _TreePlayer:
    def __init__(
        self, tree: Tree, env: gymnasium.Env[Any, Any], inputs: Mapping[str, Any] | None, dt: float
    ) -> None:
        self._tree, self._env, self._inputs, self._dt = tree, env, inputs, dt
        for name in (ACTION, *((OBSERVATION,) if inputs is None else inputs)):
            if name not in tree.definition.blackboard:
                fix = "declare it under `blackboard:`" + ", or pass `inputs`" * (name == OBSERVATION)
                raise Error(f"to be a policy, the tree `{tree.name}` needs a variable `{name}`; {fix}")
        self.agent = tree.spawn(env, groups=self._new_groups())

    def reset(self, seed: int | None) -> None:
        self.agent.halt()
        self.agent = self._tree.spawn(
            self._env, seed=seed, groups=self._new_groups(), trace=self.agent.is_traced
        )

    def _new_groups(self) -> dict[str, Any]:
        return {name: self._tree.new_group(name=name) for name in self._tree.groups}

    def act(self, observation: Any) -> Any:
        blackboard = self.agent.blackboard
        if self._inputs is None:
            blackboard[OBSERVATION] = observation
        for name, key in (self._inputs or {}).items():
            try:
                part = observation[key]
            except (LookupError, TypeError):
                space = self._env.observation_space
                raise Error(f"the input `{name}` is item {key!r}, which is not in {space!s:.200}") from None
            blackboard[name] = part
        self.agent.tick(self._dt)
        space, choice = self._env.action_space, blackboard[ACTION]
        try:
            if space.contains(action := _in_form_of(space, choice)):
                return action
        except (LookupError, OverflowError, TypeError, ValueError):
            pass
        raise Error(
            f"the tree `{self._tree.name}` set `action` to {choice!r:.80}, which is not in {space!s:.200}"
        )


def _in_form_of(space: spaces.Space[Any], choice: Any) -> Any:
    """Plain numbers and lists as the types that a space holds. A Box clips, as most environments do."""
    if isinstance(space, spaces.Tuple):
        return tuple(_in_form_of(*pair) for pair in zip(space, choice, strict=True))
    if isinstance(space, spaces.Dict):
        parts = [choice[key] for key in space] if isinstance(choice, Mapping) else choice
        return {key: _in_form_of(space[key], part) for key, part in zip(space, parts, strict=True)}
    if not isinstance(space, ACTION_SPACES):
        return choice
    given = np.reshape(choice, space.shape or ())
    if isinstance(space, spaces.Box):
        given = given.clip(space.low, space.high)
    with np.errstate(invalid="ignore"):
        held = np.asarray(given).astype(space.dtype)
    if held.dtype.kind != "f" and (held != given).any():
        raise ValueError("not whole")
    return held.item() if isinstance(space, spaces.Discrete) else held


class _BrainPlayer:
    def __init__(self, brain: Brain, env: gymnasium.Env[Any, Any]) -> None:
        self._brain, self._seen = brain.copy(), env.observation_space
        self._choose = _chooser(env.action_space)
        if not self._seen.is_np_flattenable:
            raise Error(f"a brain needs observations of a fixed size, not {self._seen!s:.200}")
        has, needs = brain.network.shape, (spaces.flatdim(self._seen), spaces.flatdim(env.action_space))
        if has != needs:
            raise Error(
                f"the brain `{brain.name}` has {has[0]} inputs and {has[1]} outputs,"
                f" and this environment needs {needs[0]} and {needs[1]}"
            )

    def reset(self, seed: int | None) -> None:
        self._brain.reset()

    def act(self, observation: Any) -> Any:
        inputs = np.asarray(spaces.flatten(self._seen, observation))
        return self._choose(self._brain.activate(inputs.tolist()))


def _chooser(space: spaces.Space[Any]) -> Callable[[list[float]], Any]:
    """The parts of a Tuple or a Dict take their outputs in turn."""
    if isinstance(space, ACTION_SPACES):
        return action_chooser(space)
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        raise Error(f"a brain cannot choose actions from {space!s:.200}; use a tree")
    parts = list(space.values() if isinstance(space, spaces.Dict) else space)
    choosers = list(map(_chooser, parts))
    shares = [slice(*ends) for ends in pairwise(accumulate(map(spaces.flatdim, parts), initial=0))]

    def choose(outputs: list[float]) -> Any:
        chosen = [chooser(outputs[share]) for chooser, share in zip(choosers, shares, strict=True)]
        return dict(zip(space, chosen, strict=True)) if isinstance(space, spaces.Dict) else tuple(chosen)

    return choose
