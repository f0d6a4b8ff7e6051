"""A save that is loaded into an edited tree, whether it is of an agent, a crowd, an actor or a critter."""

import json
from pathlib import Path

import pytest

import bt_critters as bt
from tests.worlds.test_damaged_files import Holder

TEXT = """
name: hauler
blackboard: {hunger: 30, fatigue: 0, mood: calm, route: [1, 2]}
shared: {stock: 0}
tree:
  reactive_selector:
    - {when: hunger < 20, do: snack}
    - id: hauling
      sequence:
        - set: fatigue += 1; shared.stock += 1; mood = 'busy'
        - do: carry(fatigue)
        - do: unload
      finally: {do: release}
"""
LOG = []


class Carry(bt.Action):
    def start(self, agent):
        self.steps, self.route = 0, agent.blackboard.route

    def update(self, agent, fatigue):
        assert self.route is agent.blackboard.route
        self.steps += 1
        LOG.append(f"carry {self.steps}")
        return self.steps == 3 or bt.RUNNING


class CarryMore(Carry):
    def start(self, agent):
        Carry.start(self, agent)
        self.spilt = 0


class Upgraded(CarryMore):
    def upgrade_fields(self):
        self.spilt = 0
        LOG.append("upgraded")


class SetsState(CarryMore):
    def __setstate__(self, state):
        vars(self).update({"spilt": 0} | state)


class Unload(bt.Action):
    def update(self, agent):
        LOG.append("Unload")


def saying(word):
    return lambda agent, *_: LOG.append(word)


LEAVES = {word: saying(word) for word in ("snack", "unload", "release", "tip", "free")} | {"carry": Carry}


class Agents:
    header = ""

    def __init__(self, folder):
        self.path = folder / "save.json"

    def tree(self, text, leaves):
        return bt.loads(self.header + text, LEAVES | leaves)

    def save(self, text=TEXT, **leaves):
        (made := self.spawn(self.tree(text, leaves))).tick()
        self.path.write_text(json.dumps(made.snapshot()))

    def spawn(self, tree):
        return tree.spawn()

    def load(self, text, is_strict=False, **leaves):
        """Gives the loaded agent, what ticks it, and the report."""
        tree, saved = self.tree(text, leaves), json.loads(self.path.read_text())
        made, report = (tree.restore(saved), None) if is_strict else tree.migrate(saved)
        return made[0] if isinstance(made, bt.Crowd) else made, made.tick, report


class Crowds(Agents):
    def spawn(self, tree):
        return tree.spawn_many(1)


class Actors(Agents):
    def save(self, text=TEXT, **leaves):
        (world := self.spawn(self.tree(text, leaves))).step()
        world.save(self.path)

    def spawn(self, tree):
        (world := bt.World()).add(bt.Actor(tree))
        return world

    def agent(self, world):
        return world.actor(1)["Tree"].agent

    def load(self, text, is_strict=False, **leaves):
        trees = [self.tree(text, leaves)]
        if is_strict:
            world, report = bt.load_world(self.path, trees=trees), None
        else:
            world, report = bt.migrate_world(self.path, trees=trees)
        return self.agent(world), world.step, report


class Critters(Actors):
    header = "critter: {}"

    def spawn(self, tree):
        (world := bt.CritterWorld(8, 8, seed=1, manna=False)).add_critters(tree, 1)
        return world

    def agent(self, world):
        return world.critter(1)


@pytest.fixture(params=[Agents, Crowds, Actors, Critters])
def sort(request, tmp_path):
    return request.param(tmp_path)


def done(tick, count=2):
    LOG.clear()
    for _ in range(count):
        tick()
    return ", ".join(LOG)


def edited(*pairs):
    text = TEXT
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


RENAMED = edited("fatigue", "tiredness", "tiredness: 0", "tiredness: {default: 0.0, was: fatigue}")
HARMLESS = {
    "a number": (edited("< 20", "< 25"), {}, "unload, release"),
    "idle leaves renamed": (edited("unload", "tip(2)", "release", "free"), {}, "tip, free"),
    "an idle leaf becomes an Action": (TEXT, {"unload": Unload}, "Unload, release"),
    "a step inserted": (edited("- do: carry", "- do: snack\n        - do: carry"), {}, "unload, release"),
    "wrapped": (
        edited("- do: carry(fatigue)", "- {retry: 2, child: {do: carry(fatigue)}}"),
        {},
        "unload, release",
    ),
    "moved": (
        edited(
            "- do: carry(fatigue)\n        - do: unload", "- selector: [{do: snack}, {do: carry(fatigue)}]"
        ),
        {},
        "release",
    ),
    "variables renamed": (
        RENAMED.replace("stock", "ore").replace("ore: 0", "ore: {default: 0, was: stock}"),
        {},
        "unload, release",
    ),
    "an Action upgraded": (TEXT, {"carry": Upgraded}, "unload, release"),
    "an Action that sets its state": (TEXT, {"carry": SetsState}, "unload, release"),
}


@pytest.mark.parametrize("edit", HARMLESS)
def test_an_edit_that_leaves_everything_a_place_blocks_nothing(sort, edit):
    text, leaves, ending = HARMLESS[edit]
    sort.save()
    LOG.clear()
    agent, tick, _ = sort.load(text, is_strict=True, **leaves)
    assert ("upgraded" in LOG) == (edit == "an Action upgraded")
    assert [*dict(agent.blackboard).values()][:3] == [30, 1, "busy"]
    assert [*dict(agent.shared).values()] == [1]
    assert done(tick) == f"carry 2, carry 3, {ending}"


LOSSES = {
    "a field gained": (TEXT, {"carry": CarryMore}, ["do: carry(fatigue)"], [], "carry 1, carry 2"),
    "a variable removed": (
        edited("hunger: 30, ", "", "hunger < 20", "now < 0"),
        {},
        [],
        ["hunger"],
        "carry 2",
    ),
    "a shared one removed": (edited("stock", "ore"), {}, [], ["shared.stock"], "carry 2"),
    "a label that an enum lacks": (
        edited("mood: calm", "mood: {enum: [calm, glad]}", "'busy'", "'glad'"),
        *({}, [], ["mood"], "carry 2"),
    ),
    "the running step removed": (
        edited("        - do: carry(fatigue)\n", ""),
        *({}, ["hauling", "do: carry(fatigue)"], [], "release, unload"),
    ),
    "an owed clean-up removed": (
        edited("      finally: {do: release}\n", ""),
        *({}, ["hauling", "do: carry(fatigue)"], ["finally: do: release"], "carry 1"),
    ),
}


@pytest.mark.parametrize("edit", LOSSES)
def test_a_loss_is_refused_by_name_or_reported(sort, edit):
    text, leaves, restarted, dropped, beginning = LOSSES[edit]
    sort.save()
    with pytest.raises(bt.Error, match="migrate") as refusal:
        sort.load(text, is_strict=True, **leaves)
    assert all(f"`{name}`" in str(refusal.value) for name in restarted[-1:] + dropped)
    _, tick, report = sort.load(text, **leaves)
    assert (report.restarted, report.dropped) == (restarted, dropped)
    assert done(tick).startswith(beginning)


@pytest.mark.parametrize("text", [TEXT, edited("< 20", "< 25")])
def test_a_restartable_leaf_starts_again_in_its_place(sort, text):
    @bt.restartable
    def carry(agent, fatigue):
        LOG.append(f"set out {fatigue}")
        yield

    sort.save(carry=carry)
    assert done(sort.load(text, is_strict=True, carry=carry)[1]) == "set out 1, unload, release"
    assert sort.load(text, carry=carry)[2] == bt.Report(restarted=["do: carry(fatigue)"])


def test_a_refused_restore_leaves_the_group_alone(tmp_path):
    (agents := Agents(tmp_path)).save()
    tree = agents.tree(edited("hunger: 30, ", "", "hunger < 20", "now < 0"), {})
    with pytest.raises(bt.Error, match="`hunger`"):
        tree.restore(json.loads(agents.path.read_text()))
    assert (tree.shared.stock, tree.agents) == (0, [])


@pytest.mark.parametrize("kind", [Actors, Critters])
def test_a_loaded_world_follows_the_reloads_of_todays_tree(tmp_path, kind):
    (worlds := kind(tmp_path)).save()
    tree = worlds.tree(TEXT, {})
    world = bt.load_world(worlds.path, trees={"hauler": tree})
    assert not tree.reload(text=worlds.header + edited("unload", "tip"))
    assert (done(world.step), tree.shared.stock) == ("carry 2, carry 3, tip, release", 0)


@pytest.mark.parametrize("spawn", [bt.Tree.spawn, lambda tree: tree.spawn_many(1)])
@pytest.mark.parametrize("way", ["reload", "migrate"])
@pytest.mark.parametrize(("amount", "total", "dropped"), [("int", 7, []), ("float", 0, ["event hit"])])
def test_waiting_events_survive_unless_their_declaration_changes(spawn, way, amount, total, dropped):
    text = """
blackboard: {total: 0.0}
events: {hit: {amount: %s}}
tree: {on: hit(amount), child: {sequence: [{wait: 1}, {set: %s}]}}
"""
    made = spawn(tree := bt.loads(text % ("int", "total -= amount")))
    for each in (1, 2):
        made.send("hit", amount=each)
    made.tick()
    made.send("hit", amount=4)
    text %= (amount, "total += amount")
    made, report = (
        (made, tree.reload(text=text)) if way == "reload" else bt.loads(text).migrate(made.snapshot())
    )
    for _ in range(4):
        made.tick()
    assert (made.blackboard["total"], report.dropped) == (total, dropped)


def test_an_id_keeps_a_cooldown_whose_leaf_is_renamed():
    text = "tree: {%scooldown: 9, child: {do: %s}}"
    for key, status, dropped in [("id: rest, ", bt.FAILURE, []), ("", bt.SUCCESS, ["cooldown: 9"])]:
        (agent := bt.loads(text % (key, "snack"), LEAVES).spawn()).tick()
        tree = bt.loads(text % (key, "tip"), LEAVES)
        assert tree.restore(agent.snapshot()).tick() is status
        assert tree.migrate(agent.snapshot())[1].dropped == dropped


def test_a_timer_that_gains_or_loses_its_key_is_reported():
    (agent := bt.loads("tree: {cooldown: 9, child: success}").spawn()).tick()
    assert agent.tree.reload(text="tree: {cooldown: 9, key: slam, child: success}").dropped == ["cooldown: 9"]
    agent.tick()
    assert agent.tree.reload(text="tree: {cooldown: 9, child: success}").dropped == ["cooldown slam"]


def test_ids_are_unique_but_a_subtree_may_be_used_twice():
    part = "subtrees: {nap: {id: nap, wait: 2}}\n"
    (agent := bt.loads(part + "tree: {sequence: [{use: nap}, {use: nap}]}").spawn()).tick()
    assert not agent.tree.reload(text=part + "tree: {sequence: [{invert: {invert: {use: nap}}}, {use: nap}]}")
    assert [agent.tick() for _ in range(4)] == [bt.RUNNING] * 3 + [bt.SUCCESS]
    with pytest.raises(bt.FileError, match=r"(?s):2:.*id `nap` already belongs to the node at <text>:1"):
        bt.loads(part + "tree: {sequence: [{use: nap}, {id: nap, wait: 1}]}")


@pytest.mark.parametrize("spawn", [bt.Tree.spawn, lambda tree: tree.spawn_many(1)])
def test_a_reload_refuses_an_enum_that_lacks_a_held_label(spawn):
    made = spawn(tree := bt.loads("blackboard: {mood: sad}\ntree: success"))
    with pytest.raises(bt.FileError, match="`mood`.*'sad' is not one of its labels"):  # noqa: RUF043
        tree.reload(text="blackboard: {mood: {enum: [glad]}}\ntree: success")
    assert not tree.reload(text="blackboard: {mood: {enum: [glad, sad]}}\ntree: success")
    assert made.blackboard["mood"] == "sad"


def test_an_enum_is_checked_for_actors_and_a_reset_forgets_a_label_that_has_gone():
    tree = bt.loads("blackboard: {mood: sad}\ntree: success")
    actor, agent = bt.Actor(tree), tree.spawn(blackboard={"mood": "odd"})
    agent.blackboard.mood = "glad"
    with pytest.raises(bt.FileError, match="'sad' is not one of its labels"):
        tree.reload(text="blackboard: {mood: {enum: [glad]}}\ntree: success")
    tree.reload(text="blackboard: {mood: {enum: [glad, sad]}}\ntree: success")
    agent.reset()
    assert (agent.blackboard.mood, actor["Tree"].blackboard.mood) == ("glad", "sad")


def test_trees_that_cannot_be_matched_with_a_saved_worlds_are_refused(tmp_path):
    world, first, second = bt.World(), bt.loads("tree: success"), bt.loads("tree: failure")
    for tree in (first, second):
        world.add(bt.Actor(tree))
    world.save(path := tmp_path / "world.json")
    for trees, cause in [([first], "different trees"), ([first, second], "one name"), ("a.yaml", "bt.Tree")]:
        with pytest.raises(bt.Error, match=cause):
            bt.load_world(path, trees=trees)
    with pytest.raises(bt.Error, match="version 1"):
        bt.load_world(Path(__file__).parents[2] / "stored" / "worlds" / "groups.json", Holder, trees=first)
