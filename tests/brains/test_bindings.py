"""Brains inside trees, on actors and in Critter World."""

import json
import os

import pytest

import bt_critters as bt
from bt_critters.base.files import shipped
from bt_critters.brains.evolution.subjects import brains_in
from bt_critters.drawing.render import render
from bt_critters.worlds.loading.world_file import load_world
from tests.brains.helpers import Tiring, brain_from, tree_around, write

MIND = """\
inputs:
  hurt: 1 - health / 100
outputs:
  flee: identity
  fight: {activation: identity, bias: 0.5}
connections:
  hurt -> flee: 1
"""
GUARD = """\
blackboard: {health: 100, cornered: false, did: ""}
tree:
  brain: mind.yaml
  choose:
    fight: {do: fight}
    flee: {when: not cornered, set: did = 'flee'}
"""


@pytest.fixture
def log():
    return []


@pytest.fixture
def load(tmp_path, log):
    def fight(agent):
        agent.blackboard.did = "fight"
        try:
            while True:
                yield
        finally:
            log.append("halted")

    def load(tree=GUARD, mind=MIND):
        write(tmp_path, "mind.yaml", mind)
        return bt.load(write(tmp_path, "guard.yaml", tree), {"fight": fight})

    return load


def test_the_highest_output_runs_and_halts_the_last(load, log):
    agent = load().spawn()
    assert (agent.tick(), agent.blackboard.did) == (bt.RUNNING, "fight")
    agent.blackboard.health = 20
    assert (agent.tick(), agent.blackboard.did, log) == (bt.SUCCESS, "flee", ["halted"])


def test_a_written_guard_overrules_the_brain(load):
    agent = load().spawn(blackboard={"health": 20, "cornered": True})
    assert (agent.tick(), agent.blackboard.did) == (bt.RUNNING, "fight")


def test_a_margin_keeps_the_running_child(load):
    agent = load(GUARD + "  margin: 0.4\n").spawn()
    agent.tick()
    agent.blackboard.health = 20
    assert agent.tick() == bt.RUNNING


def test_explain_and_the_diagram_show_the_values(load):
    tree = load()
    agent = tree.spawn(blackboard={"health": 25})
    trace = agent.trace()
    agent.tick()
    assert "hurt is 0.75" in agent.explain()
    assert "hurt = 0.75" in tree.to_dot(brains=True, tick=trace.last)


def test_outputs_set_variables_by_their_type():
    mind = {
        "outputs": {name: {"activation": "identity", "bias": 1.6} for name in ("f", "n", "b", "shared.s")}
    }
    keys = {"blackboard": {"f": 0.0, "n": 0, "b": False}, "shared": {"s": 0.0}}
    agent = bt.loads(json.dumps(keys | {"tree": {"brain": mind | {"connections": {}}}})).spawn()
    assert agent.tick() == bt.SUCCESS
    assert (agent.blackboard.f, agent.blackboard.n, agent.blackboard.b, agent.shared.s) == (1.6, 2, True, 1.6)


@pytest.mark.parametrize(
    ("tree", "mind", "message"),
    [
        (
            GUARD,
            MIND.replace("health", "helth"),
            r"(?s)mind.yaml:2:13.*`health`\? On offer: health, cornered",
        ),
        (GUARD.replace("flee: {", "run: {"), MIND, "(?s)guard.yaml:6.*no output `run`.*fight, flee"),
        (GUARD, MIND.replace("outputs:", "outputs:\n  hide:"), "(?s)`hide`.*On offer: fight, flee, health"),
        (GUARD.replace("mind.yaml", "lost.yaml"), MIND, "guard.yaml:3:10: there is no brain file"),
        (GUARD, MIND.replace("flee: identity", "flee: identty"), "did you mean `identity`"),
    ],
)
def test_a_missing_binding_is_an_error_on_loading(load, tree, mind, message):
    with pytest.raises(bt.FileError, match=message):
        load(tree, mind)


def test_to_yaml_carries_the_brain_and_an_edit_to_it_is_reloaded(load, tmp_path):
    tree = load()
    assert bt.loads(tree.to_yaml()).definition == tree.definition
    agent, before = tree.spawn(), tree.definition
    os.utime(write(tmp_path, "mind.yaml", MIND.replace("0.5", "-0.5")), (1, 1))
    assert tree.reload_if_changed()
    assert tree.definition != before
    assert (agent.tick(), agent.blackboard.did) == (bt.SUCCESS, "flee")


def test_memory_and_custom_neurons_go_into_snapshots():
    text = "inputs: [x]\nhidden: {h: Tiring}\noutputs: {y: integrator}\nconnections: {x -> h: 1, h -> y: 1}"
    tree = tree_around(brain_from(text, [Tiring]), {"Tiring": Tiring})
    agent, crowd = tree.spawn(blackboard={"x": 6}), tree.spawn_many(2, blackboard={"x": 6})
    agent.tick(), agent.tick()
    twin = tree.restore(json.loads(json.dumps(agent.snapshot())))
    twin.tick()
    for _ in range(3):
        crowd.tick()
    assert twin.blackboard.y == crowd.blackboard["y"][1] == 6 + 3 + 2
    twin.reset()
    twin.blackboard.x = 4
    twin.tick()
    assert twin.blackboard.y == 4


def test_a_leaf_named_like_a_maths_function_changes_no_neuron():
    brain = brain_from("inputs: [x]\noutputs: [y]\nconnections: {x -> y: 1}")
    agent = tree_around(brain, {"exp": lambda agent, amount: 0}).spawn()
    agent.tick()
    assert agent.blackboard.y == 0.5


class Eyes(bt.Module):
    light = 2.0

    @bt.sensor
    def food(self, distance):
        return distance < 3


class Legs(bt.Module):
    speed = 0.0
    crouched = False
    jumps = 0
    heading = 0.0

    @bt.action
    def jump(self):
        self.jumps += 1

    @bt.action
    def turn(self, angle):
        self.heading += angle


WALKER = """\
inputs:
  Eyes.light:
  near: Eyes.food(1) / 4
outputs: {Legs.speed: integrator, Legs.crouched: identity, Legs.jump: identity, Legs.turn: identity}
connections:
  Eyes.light -> Legs.speed: 1
  Eyes.light -> Legs.crouched: 1
  Eyes.light -> Legs.jump: 1
  near -> Legs.turn: 1
"""


def test_as_a_module_it_reads_in_think_and_takes_effect_in_act():
    actor = bt.Actor(eyes := Eyes(), legs := Legs(), brain_from(WALKER))
    actor.think()
    eyes.light = 0.25
    assert legs.speed == 0
    actor.act()
    assert (legs.speed, legs.crouched, legs.jumps, legs.heading) == (2, True, 1, 0.25)
    actor.think(), actor.act()
    assert (legs.speed, legs.crouched, legs.jumps, legs.heading) == (2.25, False, 1, 0.5)


def test_it_follows_a_module_that_is_removed_and_comes_back():
    actor = bt.Actor(Eyes(), Legs(), brain := brain_from(WALKER))
    actor.remove("Eyes")
    assert "needs Eyes" in brain.why_waiting()
    actor.add(Eyes(light=7.0))
    actor.think(), actor.act()
    assert actor["Legs"].speed == 7


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Eyes.light", "Eyes.lihgt", r"(?s)mind.yaml:2:3.*`Eyes.light`\? On offer: .*Eyes.food"),
        ("Eyes.food", "Nose.food", "(?s)nothing offers `Nose.food`.*On offer: .*Eyes.light"),
        ("Legs.speed", "Legs.pace", "(?s)output `Legs.pace`.*On offer: .*Legs.speed"),
    ],
)
def test_a_module_brain_lists_what_is_on_offer(old, new, message):
    actor = bt.Actor(Eyes(), Legs())
    with pytest.raises(bt.FileError, match=message):
        actor.add(brain_from(WALKER.replace(old, new)))
    assert list(actor.modules) == ["Eyes", "Legs"]


def test_a_module_brain_reads_and_writes_the_trees_blackboard():
    tree = bt.loads("blackboard: {ticks: 0, half: 0}\ntree: {set: ticks += 5}")
    mind = "inputs: {t: ticks / 3}\noutputs: {half: identity}\nconnections: {t -> half: 1}"
    actor = bt.Actor(tree, brain_from(mind))
    actor.think(), actor.act()
    assert actor["Tree"].blackboard.half == 2


def test_a_world_file_names_a_brain_and_a_saved_world_keeps_its_memory(tmp_path):
    write(tmp_path, "walker.yaml", WALKER.replace("Legs.turn: identity", "Legs.turn: Tiring"))
    path = write(tmp_path, "w.yaml", "actors:\n  - {name: ann, modules: [Eyes, Legs], brain: walker.yaml}")
    world = load_world(path, code := [Eyes, Legs, Tiring])
    world.step(2)
    world.save(tmp_path / "saved.json")
    resumed = load_world(tmp_path / "saved.json", code)
    resumed.step()
    legs = resumed.actor("ann")["Legs"]
    assert (legs.speed, legs.heading) == (6, 0.25 + 0.25 / 2 + 0.25 / 3)


def test_the_loader_brings_in_an_edited_neuron_and_its_state_is_kept(tmp_path):
    source = "import bt_critters as bt\nclass Count(bt.HiddenNode):\n  n = 0\n  def activate(self, z):\n"
    write(tmp_path, "cells.py", source + "    self.n += 1\n    return self.n\n")
    loader, world = bt.CachedLoader(tmp_path), bt.FiniteWorld(steps=9)
    brain = brain_from("outputs: {Legs.speed: Count}\nconnections: {}", loader.neurons)
    world.add(bt.Actor(legs := Legs(), brain))
    loader.attach(world)
    world.step(2)
    write(tmp_path, "cells.py", source + "    self.n += 100\n    return self.n\n")
    world.step()
    assert legs.speed == 102


EATER = {
    "inputs": {"food": "nearby(0) < -1", "full": "energy / 500"},
    "outputs": {"eat": "identity", "left": {"activation": "identity", "bias": 0.4}},
    "connections": {"food -> eat": 1, "full -> eat": -0.1},
}


@pytest.mark.parametrize("as_module", [False, True])
def test_a_brain_drives_a_critter(as_module):
    node = "success" if as_module else {"brain": EATER, "choose": [{"do": "eat"}, {"do": "left"}]}
    world = bt.CritterWorld(9, 15, manna=False)
    critter = world.add_critter(bt.loads(json.dumps({"critter": {}, "tree": node})), 4, 4, 1)
    if as_module:
        critter.add(brain_from(json.dumps(EATER)))
    world.add_food(4, 6, 100)
    world.step(2)
    assert (critter.direction, critter.energy) == (0, 250 - 2 + 100)


def test_a_critters_brain_divides_exactly():
    mind = EATER | {"connections": {"full -> eat": 1}}
    keys = {"critter": {}, "blackboard": {"eat": 0.0, "left": 0.0}, "tree": {"brain": mind}}
    world = bt.CritterWorld(9, 15)
    critter = world.add_critter(bt.loads(json.dumps(keys)), 4, 4)
    world.step()
    assert critter.blackboard.eat == 0.5


def test_brains_are_inherited_mutated_and_saved_in_critter_world(tmp_path):
    world = bt.CritterWorld.scattered(30, 50, food=0.1, food_amount=300, seed=1)
    world.add_critters(shipped("neural") / "forager_critter.yaml", 8)
    world.step(100)
    (ancestor,) = brains_in(bt.load(shipped("neural") / "forager_critter.yaml").definition)
    children = [brains_in(critter.tree.definition) for critter in world.critters if critter.generation]
    assert [ancestor] in children
    assert any(brains and brains != [ancestor] for brains in children)
    world.save(tmp_path / "saved.json")
    resumed = bt.CritterWorld.load(tmp_path / "saved.json")
    world.step(10), resumed.step(10)
    assert resumed.as_json() == world.as_json()


def test_mating_crosses_the_parents_brains():
    def parent(weight):
        inputs = {f"x{number}": "size" for number in range(20)}
        mind = {
            "inputs": inputs,
            "outputs": ["mate"],
            "connections": {f"{x} -> mate": weight for x in inputs},
        }
        tree = {"brain": mind, "choose": [{"do": "mate"}]}
        return bt.loads(json.dumps({"critter": {"energy": 500}, "tree": tree}))

    world = bt.CritterWorld(9, 21, seed=1, mutation=False)
    world.add_critter(parent(1), 4, 8, 0), world.add_critter(parent(2), 4, 10, 3)
    world.step(1)
    (brain,) = brains_in(world.critters[2].tree.definition)
    assert set(brain.connections.values()) == {1, 2}


def test_the_diagram_shows_live_wiring_by_sign_and_weight():
    brain = brain_from(
        'inputs: [a, unused, "<b>\\\\N"]\nhidden: [idle, muted]\noutputs: [y]\n'
        'connections: {a -> y: 4, "<b>\\\\N -> y": -1, unused -> idle: 9, a -> muted: 1, muted -> y: 0}'
    )
    dot = brain.to_dot()
    assert not any(name in dot for name in ("unused", "idle", "muted"))
    edges = sorted(line for line in dot.splitlines() if "->" in line)
    assert [edge.split("penwidth=")[1][:4] for edge in edges] == ["5.00", "1.62"]
    red, _, blue = zip(*[bytes.fromhex(edge.split('color="#')[1][:6]) for edge in edges], strict=True)
    assert (blue[0] > red[0], red[1] > blue[1]) == (True, True)
    brain.activate([0.5, 0, 0])
    picture = render(brain.to_dot(values=brain.values), "svg").decode()
    assert "a = 0.5" in picture
    assert "&lt;b&gt;\\N" in picture
