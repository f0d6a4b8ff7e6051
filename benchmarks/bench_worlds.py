"""A step of a world of actors, beside a bare loop and Mesa; and how the cost grows with actors and pulses."""

import gc
import tempfile
from pathlib import Path

import mesa

import bt_critters as bt
from benchmarks.harness import Row, best_time, duration, slow_down, speed_up, within

LINEAR = 1.5  # Ten times the size may cost this much more for each item, as it outgrows the caches.


class Energy(bt.Module):
    def __init__(self):
        self.stored = 100.0

    def think(self):
        self.is_low = self.stored < 10

    def act(self):
        self.stored += 0.5


class Legs(bt.Module):
    dependencies = {"Energy": (1, 0, 0)}

    def initialize(self):
        self.energy = self.references["Energy"]
        self.position = 0

    def think(self):
        self.speed = 0 if self.energy.is_low else 1

    def act(self):
        self.position += self.speed
        self.energy.stored -= self.speed

    @bt.action
    def walk(self, distance):
        self.position += distance


class Eyes(bt.Module):
    dependencies = {"Legs": (1, 0, 0)}

    def initialize(self):
        self.legs = self.references["Legs"]
        self.furthest = 0

    def think(self):
        self.seen = self.legs.position + 5

    def act(self):
        self.furthest = self.seen


class MesaActor(mesa.Agent):
    def __init__(self, model, modules):
        super().__init__(model)
        self.energy, self.legs, self.eyes = modules

    def think(self):
        self.energy.think()
        self.legs.think()
        self.eyes.think()

    def act(self):
        self.energy.act()
        self.legs.act()
        self.eyes.act()


def make_world(count):
    world = bt.World(seed=1)
    for _ in range(count):
        world.add(bt.Actor(Energy(), Legs(), Eyes()))
    return world


def modules_of(world):
    return [module for actor in world.actors for module in actor.running]


def bare_step(world):
    """The quickest plain loop: over methods that are already bound."""
    thinks, acts = [m.think for m in modules_of(world)], [m.act for m in modules_of(world)]

    def step():
        for think in thinks:
            think()
        for act in acts:
            act()

    return step


def method_step(world):
    modules = modules_of(world)

    def step():
        for module in modules:
            module.think()
        for module in modules:
            module.act()

    return step


def mesa_step(world):
    model = mesa.Model()
    for actor in world.actors:
        MesaActor(model, actor.running)

    def step():
        model.agents.do(MesaActor.think)
        model.agents.do(MesaActor.act)

    return step


def side_by_side(count, rounds, *peers):
    """The best time of a step of ours and of each peer, taken in turns. All must end in the same state."""
    worlds = [make_world(count) for _ in range(len(peers) + 1)]
    steps = [worlds[0].step, *(peer(world) for peer, world in zip(peers, worlds[1:], strict=True))]
    times = [[best_time(step, 1) for step in steps] for _ in range(rounds)]
    ends = [[(a["Energy"].stored, a["Eyes"].furthest) for a in world.actors] for world in worlds]
    assert all(end == ends[0] for end in ends)
    return [min(column) for column in zip(*times, strict=True)]


def pulse_times(count):
    """The time to schedule a pulse, to take a step while all are pending, and to run one."""
    world, ran = bt.World(seed=1), []
    world.processors["note"] = lambda world, actor: ran.append(None)
    delays = [1000 + world.random.random() * 100 for _ in range(count)]

    def schedule():
        for delay in delays:
            world.schedule("note", after=delay)

    scheduling = best_time(schedule, 1) / count
    idle = best_time(lambda: world.step(100), 9) / 100
    running = best_time(lambda: world.step(200), 1) / count
    assert len(ran) == count
    return scheduling, idle, running


def churn_time(count):
    """A step in which one actor in a hundred is born, and one in a hundred removed."""
    world = make_world(count)

    class Reaper(bt.Module):
        def act(self):
            for actor in victims[: count // 100]:
                world.remove(actor)
                world.add(bt.Actor(Energy(), Legs(), Eyes()))
            del victims[: count // 100]

    victims = list(world.actors)
    world.add(bt.Actor(Reaper()))
    return best_time(world.step, 5)


def chain_time(count):
    """Adding modules that each wait for the next, for each module."""

    def link(number):
        module = bt.Module()
        module.name, module.dependencies = str(number), {str(number - 1): None} if number else {}
        return module

    def add_all():
        modules = [link(number) for number in reversed(range(count))]
        gc.collect()  # Or this round would pay for sweeping away the last one's actor.
        adding = best_time(lambda: bt.Actor(*modules), 1)
        assert not modules[0].why_waiting()
        return adding

    return min(add_all() for _ in range(5)) / count


def tree_rows(count):
    text = "tree: {sequence: [{check: Energy.stored > 10}, {do: Legs.walk(2)}]}"
    tree, world = bt.loads(text), make_world(count)
    plain = best_time(world.step, 9)
    adding = best_time(lambda: [actor.add(tree) for actor in world.actors], 1)
    yield within("Adding a tree to an actor", adding / count)
    yield within(
        "A tree's tick, with a sensor and an action of modules", (best_time(world.step, 9) - plain) / count
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "world.json")
        yield within(f"Saving {count:,} such actors", best_time(lambda: world.save(path), 1))
        yield within("Resuming them", best_time(lambda: bt.load_world(path, [Energy, Legs, Eyes]), 1))


def growth(what, small, large):
    return slow_down(f"{what}: with 100,000 against 10,000", large, small, LINEAR)


def measure():
    ours, bound, methods, peer = side_by_side(10_000, 40, bare_step, method_step, mesa_step)
    yield slow_down(
        "Step, 10,000 actors of three modules, against a loop over bound methods", ours, bound, 1.3
    )
    yield slow_down("The same, against a loop over the modules", ours, methods, 1.3)
    yield speed_up("The same, against Mesa", ours, peer)
    small, small_bound, small_peer = side_by_side(100, 300, bare_step, mesa_step)
    yield Row(
        "Step, 100 actors, against bound methods",
        duration(small),
        duration(small_bound),
        f"{small / small_bound:.2f}x",
    )
    yield speed_up("The same, against Mesa", small, small_peer)
    large, large_bound = side_by_side(100_000, 8, bare_step)
    yield slow_down("Step, 100,000 actors, against bound methods", large, large_bound, 1.3)
    yield growth("Step, per actor", ours / 10_000, large / 100_000)
    gc.collect()
    yield growth("Making an actor", *(best_time(lambda n=n: make_world(n), 1) / n for n in (10_000, 100_000)))
    yield growth("Adding a module that waits", chain_time(10_000), chain_time(100_000))
    yield growth("Step with 1% born and removed, per actor", *(churn_time(n) / n for n in (10_000, 100_000)))
    gc.collect()
    few, many = (map(min, zip(*(pulse_times(n) for _ in range(3)), strict=True)) for n in (10_000, 100_000))
    for what, *times in zip(
        ("Scheduling a pulse", "Step with pulses pending", "Running a pulse"), few, many, strict=True
    ):
        yield growth(what, *times)
    yield from tree_rows(10_000)
