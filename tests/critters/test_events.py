"""Clean-ups, events and groups, where critters differ from other agents."""

import contextlib
import json
import random

import pytest

import bt_critters as bt
from bt_critters.critters.genetics.genomes import TreeGenome
from bt_critters.critters.loading import compile_critter
from tests.compiler.random_trees import FullTreeMaker

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")

NESTING = """
critter: {energy: %d}
groups: {flock: {nests: 0, calls: 0}}
events: {call: {}}
tree:
  parallel:
    - sequence:
        - set: flock.nests += 1
        - {send: call, to: flock}
        - {repeat: forever, child: {do: left}}
      finally: {sequence: [{set: flock.nests -= 1}, {do: forward}]}
    - repeat: forever
      child: {force_success: {on: call, child: {sequence: [{wait: 1}, {set: flock.calls += 1}]}}}
"""


def world_with(text, count):
    world = bt.CritterWorld(40, 60, seed=1, manna=False, mutation=False)
    world.add_critters(bt.loads(text), count)
    return world, world.critters[0].groups["flock"]


@pytest.mark.parametrize("events", [True, False])
def test_each_that_starves_cleans_up(events):
    text = NESTING % 5 if events else (NESTING % 5).replace("{send: call, to: flock}", "success")
    world, flock = world_with(text, 30)
    world.step(2)
    assert flock.nests == 30
    world.step(10)
    assert (len(world.critters), flock.nests) == (0, 0)


def test_those_removed_during_a_step_clean_up_before_their_rows_are_swept():
    world, flock = world_with((NESTING % 50).replace("to: flock", "name: alone"), 400)
    world.step()
    world.on("think_done", lambda _: [world.remove(critter) for critter in world.critters[5:]])
    world.step()
    assert flock.nests == 5


def test_a_clean_up_s_action_waits_for_the_critter_s_turn():
    world, _ = world_with(NESTING % 50, 1)
    (critter,) = world.critters
    world.step()
    place = critter.x, critter.y
    critter.halt()
    assert ((critter.x, critter.y), critter.is_idle) == (place, False)
    world.step()
    assert (critter.x, critter.y) != place
    assert critter.is_idle


def test_a_saved_world_keeps_queues_groups_and_what_is_owed(tmp_path):
    world, _ = world_with(NESTING % 50, 4)
    world.step(3)
    world.critters[0].trace()
    world.critters[0].halt()
    world.save(tmp_path / "world.json")
    seen = []
    for each in (world, bt.load_world(tmp_path / "world.json")):
        idle = [critter.is_idle for critter in each.critters]
        each.step(8)
        seen.append((idle, dict(each.critters[0].groups["flock"]), [it.x for it in each.critters]))
    assert seen[0] == seen[1]
    assert seen[0][1]["calls"] > 12


def test_a_dead_one_takes_no_events():
    world, _ = world_with(NESTING % 50, 1)
    (critter,) = world.critters
    world.remove(critter)
    with pytest.raises(bt.Error, match="is dead"):
        critter.send("call")
    sender = bt.loads("blackboard: {foe: null}\nevents: {call: {}}\ntree: {send: call, to: foe}")
    assert sender.spawn(blackboard={"foe": critter}).tick() is bt.SUCCESS


def test_mutants_of_such_trees_can_be_written_read_and_run():
    changed = 0
    for seed in range(12):
        text = json.dumps(FullTreeMaker(seed).file(2) | {"critter": {}})
        leaves = dict.fromkeys(["plain", "slow", "long", "dud", "rotate", "total"], lambda *_: True)
        tree = bt.loads(text.replace("weather()", "mood"), leaves)
        first = genome = compile_critter(tree)
        world, draw = bt.CritterWorld(9, 15, seed=1, manna=False), random.Random(seed)
        for _ in range(4):
            genome = genome.descendant(None, 2, draw)
            read = TreeGenome(bt.loads(genome.text).definition, genome.host, first.labels)
            assert read.code == genome.code
        changed += genome != first
        world.add_critters(genome, 2)
        # One that the host adds counts as authored, so its division by zero is reported.
        with contextlib.suppress(bt.TickError):
            world.step(5)
    assert changed > 9
