import contextlib
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bt_critters as bt
from tests.worlds.parts import Energy, Legs, Logged, world_of


@pytest.mark.parametrize(
    ("version", "fits"),
    [
        *[((2, 7, 3), False), ((2, 7, 4), True), ((2, 8, 5), True), ((3, 8, 0), False), ((2, 8, 0), True)],
        *[((2,), False), ((2, 8), True), ([2, 7, 4, 1], True), ("2.10.0", True), ((1, 9, 9), False)],
    ],
)
def test_a_version_needs_the_same_major_and_to_be_no_older(version, fits):
    actor = bt.Actor(Logged("Energy", [], version), Legs())
    assert ("Legs" not in actor.waiting) == fits
    assert fits or "incompatible" in actor["Legs"].why_waiting()


@pytest.mark.parametrize("version", [(), "two", 2.7, (1, -1), None])
def test_a_malformed_version_is_refused(version):
    with pytest.raises(bt.Error, match="is not a version"):
        bt.Actor(Logged("A", [], version))


def test_a_module_waits_alone_and_says_why():
    log = []
    actor = bt.Actor(
        Logged("C", log, needs={"B": None}), Logged("B", log, needs={"A": (1, 0)}), Logged("Free", log)
    )
    world = world_of(actor)
    world.step()
    assert log == ["Free.initialize", "Free.think", "Free.act"]
    assert actor.waiting == {"C": "needs B, which is itself waiting", "B": "needs A 1.0.0, which is missing"}
    log.clear()
    actor.add(Logged("A", log))
    world.think()
    assert log == [f"{name}.initialize" for name in "ABC"] + [f"{name}.think" for name in (*"ABC", "Free")]
    assert actor["B"].references == {"A": actor["A"]}


def test_duplicates_and_cycles_are_refused_and_change_nothing():
    actor = bt.Actor(Logged("A", [], needs={"B": None}), Logged("B", [], needs={"C": None}))
    with pytest.raises(bt.Error, match="already has a module `A`"):
        actor.add(Logged("A", []))
    with pytest.raises(bt.Error, match="cycle: A -> B -> C -> A"):
        actor.add(Logged("C", [], needs={"A": None}))
    with pytest.raises(bt.Error, match="cycle: D -> D"):
        bt.Actor(Logged("D", [], needs={"D": None}))
    assert list(actor.modules) == ["A", "B"]
    actor.add(Logged("C", []))
    with pytest.raises(bt.Error, match="cycle"):
        actor.replace(Logged("C", [], needs={"A": None}))
    assert not actor.waiting


def test_common_slips_are_named():
    with pytest.raises(bt.Error, match=r"write Legs\(\)"):
        bt.Actor(Legs)
    with pytest.raises(bt.Error, match="already on actor"):
        bt.Actor(bt.Actor(Legs())["Legs"])
    with pytest.raises(bt.Error, match="did you mean `level`"):
        Energy(levle=1)
    with pytest.raises(bt.Error, match="must be a dict"):
        bt.Actor(Logged("A", [], needs=["B"]))


def test_replacing_a_dependency_rewires_its_dependants():
    actor = bt.Actor(Energy(), Legs(position=4))
    old, new = actor["Energy"], actor.replace(Energy(level=5))
    assert actor["Legs"].energy is new
    assert actor["Legs"].position == 4
    assert old.actor is None


def test_removal_shuts_dependants_down_first_even_if_one_raises():
    log = []
    actor = bt.Actor(Logged("A", log), Logged("B", log, needs={"A": None}, shutdown=lambda: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        actor.remove("A")
    assert log[2:] == ["B.shutdown", "A.shutdown"]
    assert list(actor.modules) == list(actor.waiting) == ["B"]


def test_changes_within_a_step_take_effect_when_it_ends():
    log = []

    def change():
        actor.remove("B")
        actor.add(Logged("B", log, version=(1, 1)))
        actor.add(Logged("C", log))
        actor.remove("A")

    actor = bt.Actor(Logged("A", log, think=change), Logged("B", log))
    world_of(actor).step(2)
    assert log[2:] == [
        *("A.think", "C.initialize", "B.shutdown", "B.initialize", "A.shutdown"),
        *("B.think", "C.think", "B.act", "C.act"),
    ]


def test_a_failing_initialize_holds_up_no_other_module():
    actor = bt.Actor(Logged("Bad", [], needs={"Energy": None}, initialize=lambda: 1 / 0), Legs())
    with pytest.raises(ZeroDivisionError):
        actor.add(Energy())
    assert actor.waiting == {"Bad": "its initialize() raised ZeroDivisionError: division by zero"}
    with pytest.raises(ZeroDivisionError):
        actor.add(Logged("Worse", [], initialize=lambda: 1 / 0))
    assert "Worse" not in actor


def test_offers_are_listed_and_bound():
    actor = bt.Actor(Energy(), Legs())
    kinds = {name: offer.kind for name, offer in actor.offers().items()}
    assert {
        "Energy.stored": "sensor",
        "Energy.level": "setting",
        "Legs.walk": "action",
    }.items() <= kinds.items()
    actor.offer("Energy.level").write(7)
    actor.offer("Legs.walk").call(2)
    assert actor.offer("Energy.stored").call() == 5


_NAMES = st.sampled_from("ABCDE")


@given(st.lists(st.tuples(_NAMES, st.none() | st.sets(_NAMES, max_size=2), st.booleans()), max_size=25))
def test_any_changes_leave_exactly_the_satisfied_modules_running(changes):
    log, actor = [], bt.Actor()
    world, pending = world_of(actor), []
    world.on("think_done", lambda _: pending and change(*pending.pop()))

    def change(name, needs):
        with contextlib.suppress(bt.Error):
            if needs is None:
                actor.remove(name)
            else:
                (actor.replace if name in actor else actor.add)(
                    Logged(name, log, needs=dict.fromkeys(sorted(needs)))
                )

    def is_satisfied(name):
        return name in actor and all(map(is_satisfied, actor[name].dependencies))

    for name, needs, within_step in changes:
        pending.append((name, needs)) if within_step else change(name, needs)
        world.step()
        start = len(log)
        world.step()
        thinkers = [entry[0] for entry in log[start:] if entry.endswith("think")]
        assert sorted(thinkers) == list(filter(is_satisfied, "ABCDE"))
        for each in "ABCDE":
            assert log.count(f"{each}.initialize") - log.count(f"{each}.shutdown") == (each in thinkers)
        for place, each in enumerate(thinkers):
            assert actor[each].references == {need: actor[need] for need in actor[each].dependencies}
            assert set(actor[each].dependencies) <= set(thinkers[:place])


def test_a_module_is_found_by_its_class_too():
    actor = bt.Actor([Energy(), Legs()])
    assert actor[Energy] is actor["Energy"]
    actor.remove(Legs)
    assert (Energy in actor, Legs in actor) == (True, False)


def test_a_hook_that_would_never_run_is_refused():
    class British(bt.Module):
        def initialise(self): ...

    class Lazy(bt.Module):
        def act(self):
            yield

    with pytest.raises(bt.Error, match="spell it `initialize`"):
        bt.Actor(British())
    with pytest.raises(bt.Error, match=r"Lazy.act\(\) cannot yield"):
        bt.Actor(Lazy())


def test_a_long_chain_starts_from_its_far_end():
    log, names = [], [f"M{number}" for number in range(2000)]
    actor = bt.Actor(*(Logged(name, log, needs={needed: None}) for name, needed in pairwise(names)))
    actor.add(Logged(names[-1], log))
    assert log == [f"{name}.initialize" for name in reversed(names)]


def test_a_dependency_is_named_by_text():
    with pytest.raises(bt.Error, match="write a name, such as 'Energy'"):
        bt.Actor(Logged("Legs", [], needs={Energy: None}))


def test_printing_an_actor_shows_what_waits():
    actor = bt.Actor(Legs(), name="Ada")
    assert repr(actor) == "<Actor Ada, with Legs waiting>"
    actor.add(Energy())
    assert repr(actor) == "<Actor Ada>"


def test_a_cycle_is_refused_after_its_closing_module_has_come_and_gone():
    actor = bt.Actor(Logged("A", [], needs={"B": None, "C": None}), Logged("B", []))
    actor.remove("B")
    with pytest.raises(bt.Error, match="cycle"):
        actor.add(Logged("B", [], needs={"A": None}))


def test_dependants_start_again_in_the_order_of_their_turns():
    log = []
    actor = bt.Actor(Energy(), *(Logged(name, log, needs={"Energy": None}) for name in "AB"))
    actor.replace(Energy())
    assert log[2:] == ["B.shutdown", "A.shutdown", "A.initialize", "B.initialize"]


def test_the_graph_of_an_actor_shows_what_runs_and_what_waits():
    def module(name, **dependencies):
        return type(name, (bt.Module,), {"dependencies": dependencies})()

    graph = bt.Actor(module("Legs", Heart=None), module("Heart"), module("Eyes", Brain=(2, 1))).to_networkx()
    states = {"Legs": "running", "Heart": "running", "Eyes": "waiting", "Brain": "missing"}
    assert dict(graph.nodes(data="state")) == states
    assert (graph.nodes["Heart"]["turn"], graph.nodes["Legs"]["turn"]) == (0, 1)
    assert list(graph.edges(data=True)) == [
        ("Legs", "Heart", {"version": "", "met": True}),
        ("Eyes", "Brain", {"version": "2.1.0", "met": False}),
    ]
