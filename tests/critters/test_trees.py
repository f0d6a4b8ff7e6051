"""Critters written in YAML, with Python leaves and modules."""

import gc
import os
import signal

import pytest

import bt_critters as bt
from bt_critters.compiler.machine.program import Program
from tests.critters.helpers import SAMPLE, STILL, alone, quiet, rules, state, tree


def test_a_useless_action_fails_and_costs_nothing():
    world, critter = alone(
        tree("{selector: [{do: eat}, {do: attack}, {do: mate}, {do: serve(0)}, {do: forward}]}")
    )
    world.step()
    assert (critter.y, critter.energy) == (4, 247)
    world.add_food(2, 6, 20)
    world.step()
    assert (critter.y, critter.energy) == (4, 266)


def test_a_tick_that_takes_no_action_waits():
    world, critter = alone(tree("{do: eat}"))
    world.step(3)
    assert critter.energy == 253


def test_a_second_action_runs_until_the_next_turn():
    world, critter = alone(
        tree("{sequence: [{do: forward}, {do: right}, {wait: 2}, {do: forward}, running]}")
    )
    path = []
    for _ in range(5):
        world.step()
        path.append((critter.x, critter.y, critter.direction))
    assert path == [(2, 4, 0), (2, 4, 1), (2, 4, 1), (3, 5, 1), (3, 5, 1)]


def test_each_do_counts_as_a_rule():
    world, critter = alone(tree("{selector: [{do: grow}, {do: left}, {rules: [{when: size > 5, do: eat}]}]}"))
    world.step()
    assert critter.energy == 250 - (2 * 3 + 50)


def test_an_unaffordable_action_is_as_deadly_as_in_rules():
    world, critter = alone(tree("{do: bud}"))
    world.step()
    assert not critter.alive


def test_variables_can_be_set_from_python():
    top = "blackboard: {rate: 0.5, mood: {default: calm, labels: [angry]}}"
    world, critter = alone(tree("{when: mood == 'angry' and tanh(rate) > 0.9, do: left}", top=top))
    critter.blackboard.rate, critter.blackboard["mood"] = 2, "angry"
    world.step()
    assert critter.direction == 5
    with pytest.raises(bt.Error, match="did you mean `rate`"):
        critter.blackboard["rat"] = 1
    with pytest.raises(bt.Error, match="not a float"):
        critter.blackboard.rate = "fast"


def test_leaves_sense_and_act_under_the_same_rules():
    answers = []

    def graze(critter):
        answers.append(
            (critter.ahead(1), critter.do("attack"), critter.do("eat"), critter.do("left"), critter.ahead(1))
        )

    def hunger(critter) -> int:
        return 500 - critter.energy

    world, critter = alone(
        tree("{sequence: [{set: 'mem[7] = hunger()'}, {do: graze}]}", {"graze": graze, "hunger": hunger})
    )
    world.add_food(2, 4, 10)
    world.step()
    assert answers == [(-11, bt.FAILURE, bt.SUCCESS, bt.RUNNING, 0)]
    assert (critter.energy, critter.memory[7], critter.direction) == (259, 250, 0)
    with pytest.raises(bt.Error, match="only in its own turn"):
        critter.do("left")


def test_a_running_leaf_is_halted_once_when_its_critter_dies():
    log = []

    def nap(critter):
        try:
            while True:
                yield
        finally:
            log.append((critter.alive, critter.y))

    world = quiet(leaves={"nap": nap})
    world.add_critter(tree("{do: nap}", energy=60), 2, 4)
    world.add_critter(rules("1 = 1 --> attack;"), 2, 2)
    world.step()
    gc.collect()
    assert log == []
    world.step(3)
    assert log == [(False, 4)]


def test_a_leaf_may_change_the_world_mid_step():
    def invade(critter) -> int:
        critter.world.add_critters(rules(STILL, memsize=3000), 20)
        critter.world.remove(critter.world.critters[1])
        return 7

    world, critter = alone(tree("{set: 'mem[7] = invade()'}", {"invade": invade}))
    second = world.add_critter(rules(STILL), 4, 4)
    world.step()
    assert (critter.memory[7], second.age, len(world.critters)) == (7, 0, 21)
    assert {each.age for each in world.critters[1:]} == {0}


def test_an_exception_in_a_leaf_is_raised_after_the_step():
    world, critter = alone(tree("{do: trip}", {"trip": lambda critter: 1 / 0}))
    later = world.add_critter(rules(STILL), 4, 4)
    with pytest.raises(ZeroDivisionError) as caught:
        world.step(5)
    assert "`do: trip`" in "".join(caught.value.__notes__)
    assert (world.steps, critter.energy, later.energy) == (1, 251, 251)
    world.remove(critter)
    world.step(2)
    assert later.energy == 253


def test_a_fault_in_a_tree_names_its_line():
    world, _ = alone(tree("{check: 1.0 / (energy - 252) > 5}"))
    with pytest.raises(bt.TickError, match=r":3:\d+: .*division by zero"):
        world.step(100)
    assert world.steps == 3


def test_a_mutant_s_fault_costs_only_its_turn(monkeypatch):
    faults, describe = [], Program.error
    monkeypatch.setattr(Program, "error", lambda *cause: faults.append(cause) or describe(*cause))
    body = (
        "{sequence: [{check: 'rates[size - 1] > 0'}, {wait: size - 1}, {selector: [{do: bud}, {do: left}]}]}"
    )
    world = quiet(
        30,
        40,
        mutation=True,
        settings={"bud_cost": 0, "grow_cost": 10_000, "mutation_probability": 0.5, "max_critters": 150},
    )
    world.add_critters(tree(body, top="blackboard: {rates: [1]}"), 10)
    world.step(30)
    assert (bool(faults), world.steps) == (True, 30)


def test_a_missing_leaf_is_found_on_adding():
    with pytest.raises(bt.FileError, match="did you mean `forward`"):
        alone(tree("{do: foward}"))
    with pytest.raises(bt.FileError, match="not a critter"):
        alone(bt.loads("tree: success"))


class Legs(bt.Module):
    def __init__(self, log):
        self.log = log

    def think(self):
        self.log.append(("think", self.actor.y))

    def act(self):
        self.log.append(("act", self.actor.y, self.actor.do("left")))

    def left_world(self):
        self.log.append("left")

    @bt.action
    def walk(self):
        return self.actor.do("forward")


def test_modules_think_before_the_program_and_act_after_it():
    world, log = quiet(), []
    critter = world.add_critter(tree("{when: now == 1, do: Legs.walk}"), 2, 2, modules=[Legs(log)])
    world.step(2)
    assert log == [("think", 2), ("act", 4, bt.RUNNING), ("think", 4), ("act", 4, bt.SUCCESS)]
    assert isinstance(critter, bt.Actor)
    assert (critter.direction, critter.energy, critter in world) == (5, 246, True)
    world.remove(critter)
    assert (log[-1], critter in world, world.hex(2, 4).kind) == ("left", False, "empty")


def test_a_tree_that_names_an_absent_module_is_refused_at_its_line():
    with pytest.raises(bt.FileError, match=r"(?s):3:12: .*`Legs.walk`.*module named Legs"):
        alone(tree("{do: Legs.walk}"))


class Larder(bt.Module):
    capacity = 5

    def __init__(self, **settings):
        super().__init__(**settings)
        self.seen = {"ids": []}

    def initialize(self):
        self.turns = 0

    def think(self):
        self.turns += 1
        self.seen["ids"].append(self.actor.id)


BUDS_ONCE = "{selector: [{when: energy > 480, do: bud}, {set: 'mem[7] = Larder.capacity'}]}"


def test_a_child_gets_its_own_copy_of_each_module(tmp_path):
    world = quiet()
    parent = world.add_critter(tree(BUDS_ONCE, energy=500), 2, 2, modules=[Larder(capacity=9)])
    arrivals = []
    world.on("actor_added", lambda child: arrivals.append(list(child.modules)))
    world.save(tmp_path / "saved.json")
    resumed = bt.CritterWorld.load(tmp_path / "saved.json", leaves=[Larder])
    for each in (world, resumed):
        each.step(3)
        child = each.critters[1]
        assert (child.memory[7], child["Larder"].turns, child["Larder"].seen) == (9, 2, {"ids": [1, 2, 2]})
    assert (arrivals, parent["Larder"].seen) == ([["Larder"]], {"ids": [1, 1, 1]})


def test_a_child_of_two_gets_the_modules_of_the_parent_whose_species_it_has():
    found = set()
    for seed in range(12):
        world = quiet(seed=seed)
        for y, direction in ((4, 0), (6, 3)):
            program = rules("1 = 1 --> mate;", energy=500, species=f"at {y}")
            world.add_critter(program, 2, y, direction, modules=[Larder(capacity=y)])
        world.step()
        found.add((world.critters[2].species, world.critters[2]["Larder"].capacity))
    assert found == {("at 4", 4), ("at 6", 6)}


def test_a_child_is_born_with_a_fresh_tree_module_and_without_gear(tmp_path):
    (tmp_path / "parts.yaml").write_text("templates: {shell: {mass: 1}}")
    catalogue = bt.Catalogue.load(tmp_path / "parts.yaml")
    hold = bt.Components(catalogue, cargo=[catalogue.design("thin", "shell")])
    counter = bt.loads("blackboard: {ticks: 0}\ntree: {set: ticks += 1}")
    world = quiet()
    program = rules("ENERGY > 490 --> bud;", energy=500)
    world.add_critter(program, 2, 2, modules=[hold, bt.Workshop(build_rate=3.0)]).add(counter)
    world.step(3)
    child = world.critters[1]
    assert (child["Components"].cargo, child["Components"].catalogue) == ([], catalogue)
    assert (child["Workshop"].build_rate, child["Tree"].blackboard.ticks, len(hold.cargo)) == (3, 2, 1)


def test_a_bonus_counts_but_is_not_inherited():
    world, critter = alone(rules(STILL, size=3, energy=1500))
    victim = world.add_critter(rules(STILL, size=3, energy=1000), 2, 4)
    critter.set_bonus(offense=5)
    critter.set_bonus(offense=2)
    critter.drive("attack")
    world.step()
    assert (critter.memory[2], victim.energy) == (3, 1000 - 231 + 3)
    critter.drive("bud")
    world.step()
    assert (critter.energy, world.critters[2].offense) == (1500 - 15 - 9 * 102, 1)
    critter.set_bonus(offense=0)
    assert critter.offense == 1


def test_drive_replaces_one_turn():
    world, critter = alone(rules("1 = 1 --> mem[7] := mem[7] + 1 left;"))
    critter.drive("serve", 40)
    world.step(2)
    assert (world.hex(2, 4).food, critter.memory[7], critter.direction) == (40, 1, 5)
    with pytest.raises(bt.Error, match="did you mean `forward`"):
        critter.drive("foward")


def test_events_pulses_and_other_actors():
    world, log = quiet(), []

    class Weather(bt.Module):
        def think(self):
            log.append(("weather", self.world.steps))

    world.on("actor_added", lambda actor: log.append(("added", actor.id)))
    world.on("actor_removed", lambda actor: log.append(("removed", actor.id)))
    world.on("step_done", lambda world: log.append(len(world.critters)))
    world.processors["feed"] = lambda world, actor: world.add_food(0, 0, 9)
    world.schedule("feed", after=2)
    world.add_critter(rules("1 = 1 --> bud;", energy=500), 2, 2)
    world.add(bt.Actor(Weather()))
    world.step(2)
    assert log == [
        *[("added", 1), ("added", 2), ("weather", 1), ("added", 3), 2],
        *[("weather", 2), ("removed", 1), ("removed", 3), 0],
    ]
    assert (world.hex(0, 0).food, [actor.id for actor in world.actors]) == (9, [2])


def test_tracing_explains_one_critter_and_changes_nothing():
    body = "{sequence: [{set: turns += 1}, {wait: 3}, {name: Stroll, when: energy > 9, do: forward}]}"
    worlds = [quiet(), quiet()]
    for world in worlds:
        world.add_critter(tree(body, top="blackboard: {turns: 0}", memsize=9), 2, 2)
        world.add_critters(rules(SAMPLE), 9)
        world.step(2)
    with worlds[0].critters[0].trace() as trace:
        worlds[0].step(2)
        assert "energy = 253" in worlds[0].critters[0].explain()
    assert [tick.statuses[0] for tick in trace] == [bt.RUNNING, bt.SUCCESS]
    worlds[0].step(8)
    worlds[1].step(10)
    assert (len(trace), state(worlds[0])) == (2, state(worlds[1]))


def test_a_paused_trace_leaves_turns_out():
    world, critter = alone(rules(SAMPLE))
    trace = critter.trace()
    for is_paused in (False, True, True, False):
        critter.pause_trace(is_paused)
        world.step()
    assert [tick.time for tick in trace] == [1, 4]


def test_a_mutant_s_genome_can_found_another_world():
    world = quiet(mutation=True, settings={"bud_cost": 0, "mutation_probability": 0.9})
    founder = world.add_critter(tree("{selector: [{when: energy > 5, do: bud}, {do: left}]}"), 4, 8)
    world.step(6)
    mutant = next(critter for critter in world.critters if critter.is_mutant)
    _, settler = alone(mutant.genome)
    assert founder.program != mutant.program == mutant.genome.text == settler.program
    assert (founder.is_mutant, settler.is_mutant) == (False, False)


@pytest.mark.parametrize(
    "program",
    [tree("{selector: [{do: eat}, {when: energy > 9, do: bud}]}"), rules("1=2 --> eat; ENERGY > 9 --> bud;")],
)
def test_a_trace_says_which_action_was_fatal(program):
    world, critter = alone(program)
    critter.trace()
    world.step()
    assert "energy > 9 is true, energy = 250" in critter.explain()
    assert critter.explain().endswith("it died, as `bud` costs 486 and that left it no energy")


def test_ctrl_c_waits_for_the_end_of_the_step():
    def press(critter):
        if critter.age == 3:
            os.kill(os.getpid(), signal.SIGINT)

    world, _ = alone(tree("{do: press}", {"press": press}))
    last = world.add_critter(rules(STILL), 4, 4)
    with pytest.raises(KeyboardInterrupt):
        world.step(10**15)
    assert (world.steps, last.age, signal.getsignal(signal.SIGINT)) == (3, 3, signal.default_int_handler)


def test_ctrl_c_stops_a_run_that_never_calls_python():
    world, critter = alone(rules("1 = 1 --> mem[7] := mem[7] + 1;"))
    world.step()
    before = signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGINT))
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    with pytest.raises(KeyboardInterrupt):
        world.step(10**15)
    signal.signal(signal.SIGALRM, before)
    assert critter.memory[7] == 999 * world.steps


def test_reprogramming_keeps_what_still_fits():
    top = "blackboard: {turns: 0, mood: calm, rate: 1}\nshared: {total: 0}"
    world = quiet()
    for _ in range(2):
        world.add_critters(
            tree("{set: \"turns += 1; shared.total += 1; mood = 'glad'; mem[7] = 9\"}", top=top), 2
        )
        world.add_critters(rules(STILL), 1)
    first, bystander = world.critters[0], world.critters[2]
    first.trace()
    world.step(3)
    before = world.as_json()
    with pytest.raises(bt.FileError, match="no leaf"):
        world.reprogram(first, tree("{do: fly}"))
    top = "blackboard: {rate: 0.5, mood: {default: sad, labels: [glad]}, turns: 0}\nshared: {total: 0}"
    assert world.reprogram(first, tree("{sequence: [{set: turns += 10}, {do: left}]}", top=top)) == 4
    assert world.as_json() == before
    world.step()
    assert [dict(each.blackboard) for each in world.critters if each.species == "owl"] == [
        {"rate": 1.0, "mood": "glad", "turns": 13}
    ] * 4
    assert (first.shared.total, first.energy, bystander.energy) == (12, 252, 254)
    assert world.reprogram(first, rules("1 = 1 --> mem[7] := mem[7] + 1 wait;")) == 4
    world.step()
    assert (first.species, first.memory[7], [record.alive for record in world.programs()]) == (
        "owl",
        10,
        [4, 2],
    )


def test_memory_can_be_set_from_python():
    _, critter = alone(rules(STILL))
    critter.set_memory(6, 42)
    critter.set_memory(7, -5)
    assert critter.memory[6:] == [42, -5]
    for slot, value in ((4, 9), (8, 1), (6, 100), (7, 2**31)):
        with pytest.raises(bt.Error, match="must be"):
            critter.set_memory(slot, value)


@pytest.mark.parametrize(
    ("expression", "value"),
    [("energy or 5 * size or energy", 250), ("yes and size > 1 and yes", 0), ("no or size > 0 or no", 1)],
)
def test_a_name_that_starts_and_ends_a_chain_is_tested_both_times(expression, value):
    top = f"subtrees: {{work: {{params: [yes, no], set: 'mem[7] = {expression}'}}}}"
    world, critter = alone(tree("{use: 'work(true, false)'}", top=top, memsize=8))
    world.step()
    assert critter.memory[7] == value


def test_each_random_in_a_chained_comparison_is_drawn_once():
    def outcomes(draw):
        top = "blackboard: {hits: 0}"
        world, critter = alone(tree(f"{{when: 0.5 < {draw} < {draw}, set: hits += 1}}", top=top))
        world.step(100)
        return critter.blackboard.hits, critter.random.random()

    assert outcomes("random") == outcomes("random()")
