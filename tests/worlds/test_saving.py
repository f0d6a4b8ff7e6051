import enum
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pytest

import bt_critters as bt
from tests.worlds.parts import Energy, Legs, world_of

STORED = Path(__file__).parents[1] / "stored" / "worlds"


class Mood(enum.Enum):
    CALM = 1


class Spot(NamedTuple):
    x: float


@dataclass
class Diary:
    lines: list


class Chatter(bt.Module):
    """Does all that makes resuming hard: shared data, references, and an `initialize` with effects."""

    def __init__(self, diary, tally):
        self.diary, self.tally, self.friend, self.mood = diary, tally, None, Mood.CALM

    def initialize(self):
        self.turns = 0
        self.tally.append("initialized")
        if "Energy" not in self.actor:
            self.actor.add(Energy(level=500))

    def joined_world(self):
        self.world.schedule("chime", self.actor, after=1 + self.world.random.random(), spot=Spot(0.5))

    def act(self):
        self.turns += 1
        self.friend = self.world.random.choice(self.world.actors)
        self.tally.append(self.friend.id)
        if self.turns == 3 and len(self.world.actors) < 5:
            self.world.add(bt.Actor(Chatter(self.diary, self.tally)))
        if self.turns == 6 and self.actor.id == 2:
            self.world.remove(self.actor)


@bt.processor
def chime(world, actor, spot):
    actor["Chatter"].diary.lines.append((actor.id, world.now, spot.x, actor["Chatter"].mood.name))
    world.schedule("chime", actor, after=2.5, spot=Spot(world.random.random()))


CODE = [Mood, Spot, Diary, Chatter, Energy, Legs, chime]
TREE = """
shared: {laps: 0}
tree:
  sequence:
    - do: Legs.Hop
    - do: Legs.walk(random(9))
    - wait: 2
    - set: shared.laps += 1
"""


def busy_world():
    world, diary, tally, tree = bt.FiniteWorld(14, seed=3), Diary([]), [], bt.loads(TREE)
    world.processors["chime"] = chime
    for number in range(3):
        world.add(bt.Actor(tree, Chatter(diary, tally), Legs(), initiative=number % 2))
    world.add(bt.Actor(Legs(), tree, name="idle"))
    return world


def outcome(world):
    world.start()
    chatter = world.actor(1)["Chatter"]
    positions = [(actor.id, "Legs" in actor and actor["Legs"].position) for actor in world.actors]
    return (
        positions,
        chatter.diary,
        chatter.tally,
        world.actor(1)["Tree"].agent.shared.laps,
        world.random.random(),
    )


@pytest.mark.parametrize("step", range(9))
def test_a_world_resumes_identically(tmp_path, step):
    world = busy_world()
    world.step(step)
    world.save(tmp_path / "a.json")
    resumed = bt.load_world(tmp_path / "a.json", CODE)
    resumed.save(tmp_path / "b.json")
    assert (tmp_path / "a.json").read_text() == (tmp_path / "b.json").read_text()
    assert outcome(resumed) == outcome(busy_world())


def test_a_tree_that_is_waiting_again_keeps_its_variables(tmp_path):
    tree = bt.loads("blackboard: {n: 0}\ntree: {sequence: [{set: n += 1}, {do: Legs.Hop}]}")
    world = world_of(bt.Actor(Energy(), Legs(), tree))
    world.step()
    world.actor(1).remove("Energy")
    world.save(tmp_path / "a.json")
    resumed = bt.load_world(tmp_path / "a.json", CODE)
    resumed.actor(1).add(Energy())
    resumed.step()
    assert resumed.actor(1)["Tree"].blackboard.n == 2


def test_subclasses_keep_their_attributes(tmp_path):
    class Sea(bt.IndefiniteWorld):
        pass

    class Ship(bt.Actor):
        def __init__(self, flag):
            super().__init__()
            self.flag = flag

    world = Sea(0.5, dt=1 / 30)
    world.flagship = world.add(Ship("red"))
    world.save(tmp_path / "a.json")
    resumed = bt.load_world(tmp_path / "a.json", [Sea, Ship])
    assert (type(resumed), resumed.interval, resumed.dt, resumed.flagship.flag) == (Sea, 0.5, 1 / 30, "red")
    assert resumed.actors == [resumed.flagship]


def test_methods_slots_collections_and_functions_survive(tmp_path):
    class Brainy(bt.TreeModule):
        mood = 0

    class Machine(bt.Module):
        __slots__ = ("gear",)

        def resting(self):
            return self.gear

    def half(number):
        return number / 2

    machine, tree = Machine(), Brainy(bt.loads("tree: {check: half(4) == 2}", functions={"half": half}))
    machine.gear, machine.phase, tree.mood = 3, machine.resting, 5
    machine.seen, machine.lists = Counter("aab"), defaultdict(list, {1: [2]})
    world_of(bt.Actor(machine, tree)).save(tmp_path / "a.json")
    resumed = bt.load_world(tmp_path / "a.json", [Machine, Brainy, half])
    resumed.step()
    machine, tree = resumed.actor(1).modules.values()
    assert (machine.phase(), machine.seen, machine.lists[1], machine.lists[0]) == (3, Counter("aab"), [2], [])
    assert (type(tree), tree.mood, tree.status) == (Brainy, 5, bt.SUCCESS)


def test_what_cannot_be_saved_is_named_and_the_old_file_is_kept(tmp_path):
    path, world = tmp_path / "a.json", world_of(bt.Actor(Energy(level=object()), name="Ada"))
    path.write_text("old")
    with pytest.raises(bt.Error, match="`level` of Energy in actor Ada, which holds a object"):
        world.save(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("edit", "code", "message"),
    [
        (
            lambda text: text.replace('"version":1', '"version":3', 1),
            CODE,
            "version 3, and this release reads versions 1 to 2",
        ),
        (lambda text: text[:-200], CODE, "cut short"),
        (str, CODE[1:], "needs the class `Mood`"),
        (str, CODE[:-1], "processor"),
    ],
)
@pytest.mark.filterwarnings("ignore:on resuming")
def test_a_save_that_cannot_be_resumed_says_why(tmp_path, edit, code, message):
    (tmp_path / "a.json").write_text(edit((STORED / "busy.json").read_text()))
    with pytest.raises(bt.FileError, match=message):
        bt.load_world(tmp_path / "a.json", code)


def test_the_stored_sample_still_resumes():
    assert outcome(bt.load_world(STORED / "busy.json", CODE)) == outcome(busy_world())


def test_state_in_a_class_body_is_refused_by_name_and_a_constant_is_not(tmp_path):
    class Bag(bt.Module):
        prices = {"tea": 2}
        items = []

        def act(self):
            self.items.append("tea")

    world = bt.World()
    world.add(bt.Actor(Bag()))
    world.save(tmp_path / "a.json")
    world.step()
    with pytest.raises(bt.Error, match=r"cannot save `Bag\.items`"):
        world.save(tmp_path / "a.json")
