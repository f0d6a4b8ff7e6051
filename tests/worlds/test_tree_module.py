import pytest

import bt_critters as bt
from tests.worlds.parts import Energy, Legs, world_of

WALKER = """
blackboard: {rests: 0}
tree:
  selector:
    - sequence: [{check: Energy.stored < 10}, {set: rests += 1}]
    - do: Legs.walk(2)
"""


def test_a_tree_waits_for_its_modules_and_then_needs_no_glue():
    actor = bt.Actor(bt.loads(WALKER), Legs())
    world = world_of(actor)
    world.step()
    assert "needs Energy, which is missing" in actor.waiting["Tree"]
    actor.add(Energy())
    world.step(10)
    assert (actor["Legs"].position, actor["Tree"].blackboard.rests) == (12, 4)


def test_a_tree_compiles_once_for_each_set_of_classes():
    class LongLegs(Legs):
        name = "Legs"

        def walk(self, distance):
            self.position += 3 * distance

    tree = bt.loads(WALKER)
    actors = [bt.Actor(Energy(), kind(), tree) for kind in (Legs, Legs, LongLegs)]
    world_of(*actors).step()
    assert [actor["Legs"].position for actor in actors] == [2, 2, 6]
    assert len({type(actor["Tree"].agent) for actor in actors}) == 2


@pytest.mark.parametrize("leaf", ["Legs.run(5)", "Legs.Hop"])
@pytest.mark.parametrize("removed", ["Tree", "Legs", "Energy", "the actor"])
def test_a_running_action_is_halted_once_on_removal(leaf, removed):
    legs = Legs()
    actor = bt.Actor(Energy(), legs, bt.loads(f"tree: {{do: {leaf}}}"))
    world = world_of(actor)
    world.on(
        "think_done",
        lambda _: (
            world.step_count == 2
            and (world.remove(actor) if removed == "the actor" else actor.remove(removed))
        ),
    )
    world.step(4)
    assert legs.stops == 1
    assert legs.position in (20, 200)


def test_replacing_a_module_keeps_the_tree_s_variables():
    class Battery(bt.Module):
        name, version = "Energy", (2, 9)

        def __init__(self):
            self.stored = 1

    actor = bt.Actor(Energy(level=0), Legs(), bt.loads(WALKER))
    world = world_of(actor)
    world.step(2)
    actor.replace(Battery())
    world.step()
    assert actor["Tree"].blackboard.rests == 3


@pytest.mark.parametrize(
    ("leaf", "message"),
    [("Legs.wlak(2)", "did you mean `walk`"), ("Legs.walk", "wrong arguments"), ("Legs.think", "@bt.action")],
)
def test_a_wrong_name_is_reported_at_its_line(leaf, message):
    with pytest.raises(bt.FileError, match=rf"(?s)^<text>:2:\d+: .*{message}"):
        bt.Actor(Energy(), Legs(), bt.loads(f"tree:\n  do: {leaf}"))


def test_plain_leaves_mix_with_modules_and_the_world_sets_time_and_seed():
    def run(seed):
        tree = bt.loads(
            "tree: {sequence: [{do: Legs.walk(1)}, {do: 'note(now, random())'}]}",
            leaves={"note": lambda agent, *values: notes.append(values)},
        )
        notes = []
        world_of(*(bt.Actor(Energy(), Legs(), tree) for _ in range(2)), seed=seed, dt=0.5).step()
        return notes

    (now, first), (_, second) = run(1)
    assert now == 0.5
    assert first != second
    assert run(1) == run(1) != run(2)


def test_actors_follow_a_reload_and_share_the_tree_s_group():
    tree = bt.loads("shared: {count: 0}\ntree: {set: shared.count += 1}")
    actors = [bt.Actor(Energy(), Legs(), tree), bt.Actor(Energy(), tree)]
    world = world_of(*actors)
    world.step()
    tree.reload(text="shared: {count: 0}\ntree: {set: shared.count += 10}")
    world.step()
    assert tree.shared.count == 22
    tree.reload(text="shared: {count: 0}\ntree: {do: Legs.walk(shared.count)}")
    world.step(2)
    assert actors[0]["Legs"].position >= 22
    assert list(actors[1].waiting) == ["Tree"]


def test_a_variable_may_be_called_keys():
    module = bt.Actor(bt.loads("blackboard: {keys: 2}\ntree: success"))["Tree"]
    assert module.summary()["blackboard"] == {"keys": 2}


CLAIMING = """
groups: {colony: {claims: 0, felt: 0}}
events: {hit: {amount: int}}
tree:
  reactive_selector:
    - {on: hit(amount), child: {set: colony.felt += amount}}
    - sequence:
        - set: colony.claims += 1
        - {wait: 99, finally: {wait: 2}}
      finally: {set: colony.claims -= 1}
"""


@pytest.mark.parametrize("leaving", ["actor", "module"])
def test_one_that_is_removed_gives_back_its_claim_and_hears_its_group_no_more(leaving):
    tree, world = bt.loads(CLAIMING), bt.World()
    gone, staying = (world.add(bt.Actor(tree)) for _ in range(2))
    world.step()
    agent, colony = gone["Tree"].agent, world.group_of(tree, "colony")
    world.remove(gone) if leaving == "actor" else gone.remove("Tree")
    assert colony.claims == 1
    wolf = bt.loads("groups: {colony: {}}\nevents: {hit: {amount: int}}\ntree: {send: hit(1), to: colony}")
    wolf.spawn(groups={"colony": colony}).tick()
    staying.send("hit", amount=10)
    world.step(3)
    agent.tick()
    assert colony.felt == 11


def test_an_actor_passes_an_event_to_the_trees_that_declare_it():
    tree, world = bt.loads(CLAIMING), bt.World()
    others = [bt.TreeModule(tree, name="Second"), bt.TreeModule(bt.loads("tree: success"), name="Deaf")]
    actor = world.add(bt.Actor(tree, *others))
    wolf = bt.loads("blackboard: {prey: null}\nevents: {hit: {amount: int}}\ntree: {send: hit(2), to: prey}")
    wolf.spawn(blackboard={"prey": actor}).tick()
    world.step()
    assert world.group_of(tree, "colony").felt == 4
    with pytest.raises(bt.Error, match=r"no event `hitt`.*`hit`"):
        actor.send("hitt")
