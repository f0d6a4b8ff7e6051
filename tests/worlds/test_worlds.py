import contextlib
import signal
import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bt_critters as bt
from tests.worlds.parts import Logged, world_of


def logged_actor(name, log, initiative=0, **hooks):
    actor = bt.Actor(Logged(name, log, **hooks), name=name, initiative=initiative)
    log.remove(f"{name}.initialize")
    return actor


def test_all_think_and_then_all_act_by_initiative():
    log = []
    world_of(logged_actor("a", log), logged_actor("b", log, 2), logged_actor("c", log)).step()
    assert log == ["b.think", "a.think", "c.think", "b.act", "a.act", "c.act"]


def test_initiative_set_in_think_orders_the_acts_and_revives_nobody():
    log = []
    last = logged_actor(
        "c", log, think=lambda: (world.remove(world.actor("b")), setattr(last, "initiative", 1))
    )
    world = world_of(logged_actor("a", log), logged_actor("b", log), last)
    world.step()
    assert log[3:] == ["c.act", "a.act"]


def test_births_and_removals_are_queued_and_the_removed_never_act():
    log = []
    victim, child = logged_actor("victim", log), logged_actor("child", log)

    def strike():
        world.remove(victim)
        world.remove(victim)
        world.add(child)
        assert world.actors == [killer, victim]

    killer = logged_actor("killer", log, act=strike)
    world = world_of(killer, victim)
    for event in ("step_started", "think_done", "act_done", "actor_removed", "actor_added", "step_done"):
        world.on(event, lambda _, event=event: log.append(event))
    world.step()
    assert log == [
        *("step_started", "killer.think", "victim.think", "think_done", "killer.act", "act_done"),
        *("actor_removed", "actor_added", "step_done"),
    ]
    assert world.actors == [killer, child]
    assert victim.world is None


def test_an_actor_subclass_may_have_a_turn_of_its_own():
    class Player(bt.Actor):
        def think(self):
            log.append("player")
            super().think()

    log = []
    world_of(Player(Logged("A", log))).step()
    assert log[1:] == ["player", "A.think", "A.act"]


@pytest.mark.parametrize("steps", [0, 3])
def test_a_finite_world_ends_even_when_started_again(steps):
    world = bt.FiniteWorld(steps=steps)
    world.start()
    world.start()
    assert world.step_count == steps


def test_a_stopped_world_carries_on():
    world = bt.FiniteWorld(10)
    world.on("step_done", lambda _: world.step_count == 4 and world.stop())
    world.start()
    assert world.step_count == 4
    world.start()
    assert world.step_count == 10


def test_the_world_owns_the_seed():
    first = bt.World()
    assert first.random.random() == bt.World(seed=first.seed).random.random()


@pytest.mark.parametrize(
    ("pause", "expected"), [(0.25, [0, 0.28, 0.31, 0.34, 0.4]), (5, [0, 5.03, 5.1, 5.2, 5.3])]
)
def test_the_timer_keeps_to_its_grid(monkeypatch, pause, expected):
    clock, starts = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(
        "bt_critters.worlds.indefinite_world.time", SimpleNamespace(monotonic=lambda: clock.now)
    )
    world = bt.IndefiniteWorld(0.1)
    world._wake = SimpleNamespace(get=lambda timeout: setattr(clock, "now", clock.now + timeout), put=id)

    def work(_):
        starts.append(clock.now)
        clock.now += 0.03 + pause * (len(starts) == 1)
        if len(starts) == 5:
            world.stop()

    world.on("step_done", work)
    world.start()
    assert starts == pytest.approx(expected)


@pytest.mark.parametrize("stop_first", [False, True])
def test_another_thread_stops_a_sleeping_world(stop_first):
    world, stepped = bt.IndefiniteWorld(3600), threading.Event()
    world.on("step_done", lambda _: stepped.set())
    thread = threading.Thread(target=world.start, daemon=True)
    if stop_first:
        world.stop()
    thread.start()
    if not stop_first:
        assert stepped.wait(30)
        world.stop()
    thread.join(30)
    assert not thread.is_alive()
    assert world.step_count == (not stop_first)


def test_ctrl_c_lets_the_step_finish():
    log, world = [], bt.IndefiniteWorld(0)
    world.add(logged_actor("a", log, think=lambda: signal.raise_signal(signal.SIGINT)))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        world.start()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert log == ["a.think", "a.act"]


def test_a_module_s_exception_ends_the_run_and_names_it():
    world = bt.IndefiniteWorld(0)
    world.add(logged_actor("Fuse", [], act=lambda: 1 / (3 - world.step_count)))
    with pytest.raises(ZeroDivisionError) as raised:
        world.start()
    assert raised.value.__notes__ == ["raised by Fuse.act of actor Fuse, in step 3"]
    assert not world.is_running
    world.step()


@given(st.lists(st.integers(1, 30)))
def test_pulses_run_by_time_and_then_in_order_of_scheduling(tenths):
    world, ran = bt.World(dt=0.3), []
    world.processors["note"] = lambda world, actor, number: ran.append((number, world.now, world.step_count))
    for number, delay in enumerate(tenths):
        world.schedule("note", after=delay / 10, number=number)
    world.step(10)
    expected = [(number, delay / 10, -(-delay // 3)) for number, delay in enumerate(tenths)]
    assert ran == sorted(expected, key=lambda each: each[1])


def test_a_repeating_pulse_does_not_drift_and_ends_with_its_actor():
    def beat(world, actor):
        times.append(world.now)
        world.schedule("beat", actor, after=1.5)

    times, actor = [], bt.Actor()
    world = world_of(actor)
    world.processors["beat"] = beat
    world.schedule("beat", actor, at=1.5)
    world.step(6)
    world.remove(actor)
    world.step(6)
    assert times == [1.5, 3, 4.5, 6]


def test_a_pulse_must_be_known_and_later():
    world = bt.World()
    world.processors["beat"] = print
    with pytest.raises(bt.Error, match="did you mean `beat`"):
        world.schedule("beet", after=1)
    with pytest.raises(bt.Error, match="later than now"):
        world.schedule("beat", after=0)


def test_pulses_chain_within_a_step_in_time_order_and_outlast_one_that_raises():
    def note(world, actor, then=None):
        times.append(1 / (world.now != 7) and world.now)
        if then:
            world.schedule("note", after=then)

    times, world = [], bt.World(dt=10)
    world.processors["note"] = note
    for at, then in ((9, None), (1, 2), (5, 3), (7, None)):
        world.schedule("note", at=at, then=then)
    with pytest.raises(ZeroDivisionError):
        world.step()
    assert [pulse.time for pulse in world.pulses] == [8, 9]
    world.step()
    assert times == [1, 3, 5, 8, 9]


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 39), st.sampled_from([0, 0, 0, -1, 1])), max_size=4)),
    st.booleans(),
)
def test_turn_order_holds_through_any_births_and_removals(rounds, within_step):
    log = []
    pool = [logged_actor(str(number), log) for number in range(40)]
    world, changes = world_of(*pool[:32]), []

    def change(_=None):
        while changes:
            number, initiative = changes.pop()
            if pool[number] in world:
                world.remove(pool[number])
            elif pool[number].world is None:
                pool[number].initiative = initiative
                with contextlib.suppress(bt.Error):
                    world.add(pool[number])

    world.on("act_done", change)
    for wanted in [*rounds, []]:
        changes += wanted
        if not within_step:
            change()
        expected = sorted(world.actors, key=lambda actor: (-actor.initiative, actor.id))
        log.clear()
        world.step()
        assert log == [f"{actor.name}.{hook}" for hook in ("think", "act") for actor in expected]


def test_a_pulse_takes_a_processor_itself():
    def ringing(log):
        return bt.processor(lambda world, _: log.append(world.now))

    log, world = [], bt.World()
    world.schedule(ringing(log), after=2)
    world.step(2)
    assert log == [2]
    with pytest.raises(bt.Error, match="another processor named"):
        world.schedule(ringing([]), after=1)
    with pytest.raises(bt.Error, match="mark a named function"):
        world.schedule(print, after=1)


def test_a_frame_time_is_not_a_number_of_steps():
    with pytest.raises(bt.Error, match=r"World\(dt="):
        bt.World().step(0.016)


def test_a_newcomer_is_found_by_name_in_the_next_half_step():
    found = []
    world = world_of(bt.Actor(Logged("Eyes", [], think=lambda: found.append(world.find_actor("Bo")))))
    world.think()
    newcomer = world.add(bt.Actor(name="Bo"))
    world.think()
    assert found == [None, newcomer]


def test_a_turn_order_of_one_s_own_keeps_the_clock_hooks_and_queued_changes():
    class Visitor(bt.Module):
        def joined_world(self):
            log.append(("joined", self.world.now))

        def act(self):
            self.world.remove(self.actor)
            log.append(("acted", self.world.now))

        def left_world(self):
            log.append(("left", self.world.now))

    class Backwards(bt.World):
        def step(self, n=1):
            with self.stepping():
                for actor in reversed(self.actors):
                    actor.act()

    log, world = [], Backwards()
    world.add(bt.Actor(Logged("First", log)))
    world.add(bt.Actor(Visitor()))
    world.step()
    assert log == ["First.initialize", ("joined", 0), ("acted", 1), "First.act", ("left", 1)]


def test_the_lock_holds_off_a_timer_s_step():
    world = bt.IndefiniteWorld()
    stepper = threading.Thread(target=world.step)
    with world.lock:
        stepper.start()
        stepper.join(0.02)
        assert world.step_count == 0
    stepper.join()
    assert world.step_count == 1
