"""A tree in a variable behaves as the same tree does when it is written as a subtree."""

import asyncio
import copy
import gc
import json
import random
import weakref

import pytest

import bt_critters as bt

HOLDER = """
name: worker
blackboard: {errand: null, alarm: false, gold: 0}
events: {hit: {amount: int}}
tree:
  reactive_selector:
    - {when: alarm, do: "job('flee', 2)"}
    - {name: busy, use: errand}
    - do: job('idle', 0)
"""
FETCH = """
name: fetch
blackboard: {gold: 0, trips: 0}
tree:
  sequence:
    - set: trips += 1
    - {name: walking, do: "job('walk', 2)", finally: {do: "job('tidy', 1)"}}
    - set: gold += trips
"""


class Job(bt.Action):
    def start(self, agent, name, ticks):
        self.name, self.left = name, ticks
        agent.context.append(f"start {name}")

    def update(self, agent, name, ticks):
        self.left -= 1
        return bt.RUNNING if self.left >= 0 else bt.SUCCESS

    def halt(self, agent):
        agent.context.append(f"halt {self.name}")


def note(agent, value):
    agent.context.append((agent.now, value))


LEAVES = {"job": Job, "note": note}


def holding(guest=FETCH, holder=HOLDER, leaves=LEAVES, **options):
    return bt.loads(holder, leaves).spawn([], {"errand": bt.loads(guest)}, seed=1, **options)


def ticks(agent, count):
    return [agent.tick() for _ in range(count)]


def test_it_shares_the_holders_variables_and_keeps_its_own():
    agent = holding()
    ticks(agent, 8)
    assert (agent.blackboard.gold, agent.blackboard.trips, agent.blackboard["trips"]) == (3, 2, 2)
    assert not hasattr(agent.tree.spawn().blackboard, "trips")


def test_its_leaves_are_given_the_holder_and_come_before_the_holders():
    seen = []
    guest = bt.loads("tree: {sequence: [{do: note(1)}, {do: \"job('x', 0)\"}]}")
    own = bt.loads("tree: {do: note(1)}", {"note": lambda agent, _: seen.append(agent)})
    agent = bt.loads(HOLDER, LEAVES).spawn([], {"errand": guest})
    agent.tick()
    agent.blackboard.errand = own
    agent.tick()
    assert (agent.context, seen) == ([(1, 1), "start x"], [agent])


def test_an_empty_variable_fails():
    agent = bt.loads(HOLDER, LEAVES).spawn([])
    assert (agent.tick(), agent.context) == (bt.SUCCESS, ["start idle"])


@pytest.mark.parametrize(("successor", "first"), [(None, "idle"), ("tree: {do: \"job('new', 1)\"}", "new")])
def test_replacing_it_halts_it_and_waits_for_its_clean_up(successor, first):
    agent = holding()
    agent.tick()
    agent.blackboard.errand = successor and bt.loads(successor)
    assert agent.tick() is bt.RUNNING
    assert agent.context == ["start walk", "halt walk", "start tidy"]
    agent.tick()
    assert agent.context[3:] == [f"start {first}"]


def test_a_leaf_may_choose_it_within_the_tick():
    guest = bt.loads("tree: {do: note(7)}")
    leaves = LEAVES | {"choose": lambda agent: guest}
    text = "blackboard: {errand: null}\ntree: {sequence: [{set: errand = choose()}, {use: errand}]}"
    agent = bt.loads(text, leaves).spawn([])
    assert (agent.tick(), agent.context) == (bt.SUCCESS, [(1, 7)])


@pytest.mark.parametrize(
    "text",
    [
        "shared: {errand: null}\ntree: {use: shared.errand}",
        "blackboard: {errand: null}\nsubtrees: {s: {params: [it], tree: {use: it}}}\ntree: {use: s(errand)}",
        "blackboard: {errand: null}\ntree: {for_each: 'each in [errand]', child: {use: each}}",
    ],
)
def test_any_name_for_the_tree_will_do(text):
    agent = bt.loads(text, LEAVES).spawn([])
    (agent.shared if "shared" in text else agent.blackboard).errand = bt.loads("tree: {do: note(7)}")
    assert (agent.tick(), agent.context) == (bt.SUCCESS, [(1, 7)])


def branch(chance, depth):
    name = f"n{chance.randrange(1000)}"
    if depth == 0:
        return chance.choice(
            [
                {"do": f"job('{name}', {chance.randrange(3)})"},
                {"do": "note(random())"},
                {"set": "gold += 1"},
                {"check": "gold % 3 != 1"},
                {"wait": 2},
                {"cooldown": 1, "child": {"send": "hit(gold)"}},
                {"wait_for": "hit(gold)"},
            ]
        )
    children = [branch(chance, chance.randrange(depth)) for _ in range(3)]
    return chance.choice(
        [
            *({kind: children} for kind in ("sequence", "reactive_selector", "parallel")),
            {"sequence": children[:1], "finally": {"do": f"job('tidy {name}', {chance.randrange(3)})"}},
            {"on": "hit(amount)", "child": {"sequence": [{"do": "note(amount)"}, children[0]]}},
            {"cooldown": 4, "key": "slam", "child": children[0]},
            {"timeout": 2, "child": children[0]},
        ]
    )


@pytest.mark.parametrize("seed", range(30))
def test_it_runs_as_a_subtree_does_through_halts_saves_and_traces(seed):
    chance = random.Random(seed)
    body, beside = branch(chance, 3), branch(chance, 1)
    head = {"blackboard": {"errand": None, "alarm": False, "gold": 0}, "events": {"hit": {"amount": "int"}}}

    def around(name):
        fleeing = {"when": "alarm", "do": "job('flee', 1)"}
        return {"reactive_selector": [fleeing, {"parallel": [{"use": name}, beside]}]}

    guest = bt.loads(json.dumps(head | {"tree": body}))
    inner = bt.loads(json.dumps(head | {"blackboard": {"errand": None}, "tree": {"use": "errand"}}))
    written = bt.loads(json.dumps(head | {"subtrees": {"s": {"tree": body}}, "tree": around("s")}), LEAVES)
    head["blackboard"] |= {"inner": None}
    tree = bt.loads(json.dumps(head | {"tree": around("inner" if seed % 2 else "errand")}), LEAVES)
    expected, agent = (
        written.spawn([], seed=seed),
        tree.spawn([], {"errand": guest, "inner": inner}, seed=seed),
    )
    for _ in range(40):
        alarm, amounts, step = chance.random() < 0.15, range(chance.choice([0, 0, 1, 2])), chance.random()
        for each in (expected, agent):
            each.blackboard.alarm = alarm
            for amount in amounts:
                each.send("hit", amount=amount)
            if step < 0.05:
                each.halt()
        if step > 0.9:
            agent = tree.restore(json.loads(json.dumps(agent.snapshot())), agent.context)
        elif step > 0.85:
            agent = copy.copy(agent)
        elif step > 0.8:
            agent.trace()
        assert (agent.tick(), agent.context) == (expected.tick(), expected.context)
        assert agent.blackboard.gold == expected.blackboard.gold


def test_explain_and_the_trace_see_into_it():
    agent = holding(trace=True)
    ticks(agent, 2)
    assert agent.trace().last.status("walking") is bt.RUNNING
    assert "Doing: busy > use: errand > walking > do: job('walk', 2)" in agent.explain()
    assert "busy: `errand` holds the tree `fetch`" in agent.explain()
    assert "`set: trips += 1` succeeded (at time 1)" in agent.explain()


def test_a_save_holds_its_text():
    agent = holding()
    agent.tick()
    saved = json.dumps(agent.snapshot()).replace("fetch", "unloaded")
    twin = bt.loads(HOLDER, LEAVES).restore(json.loads(saved), [])
    ticks(twin, 3)
    assert (twin.blackboard.errand.name, twin.blackboard.gold, twin.context) == (
        "unloaded",
        1,
        ["start tidy"],
    )


def test_a_save_of_a_tree_with_leaves_of_its_own_needs_that_tree():
    guest = bt.loads("name: special\ntree: {do: rest}", {"rest": lambda agent: bt.RUNNING})
    agent = bt.loads(HOLDER, LEAVES).spawn([], {"errand": guest})
    agent.tick()
    assert agent.tree.restore(agent.snapshot(), []).blackboard.errand is guest
    with pytest.raises(bt.Error, match="`gone`, which has leaves of its own"):
        agent.tree.restore(json.loads(json.dumps(agent.snapshot()).replace("special", "gone")), [])


def test_a_save_by_name_goes_into_an_edited_tree():
    agent, edited = holding(), bt.loads(FETCH.replace("gold += trips", "gold += 10 * trips"))
    agent.tick()
    twin = agent.tree.restore(agent.snapshot(encode=lambda tree: tree.name), [], decode=lambda _: edited)
    ticks(twin, 3)
    assert (twin.blackboard.gold, twin.context) == (10, ["start tidy"])


def test_reloading_either_tree_keeps_the_run():
    agent = holding()
    agent.tick()
    agent.blackboard.errand.reload(text=FETCH.replace("gold += trips", "gold += 10 * trips"))
    agent.tick()
    agent.tree.reload(text=HOLDER.replace("gold: 0", "gold: 0, more: 1"))
    ticks(agent, 2)
    assert (agent.blackboard.gold, agent.context) == (10, ["start walk", "start tidy"])


def test_a_reload_that_removes_the_use_runs_the_guests_clean_up():
    agent = holding(FETCH.replace("job('tidy', 1)", "job('tidy', trips)"))
    agent.tick()
    agent.tree.reload(text="tree: {do: \"job('idle', 0)\"}")
    agent.tick()
    assert agent.context == ["start walk", "halt walk", "start tidy", "start idle"]


def test_an_exception_names_the_guests_line_and_runs_its_clean_up():
    agent = holding(
        "tree:\n  do: crash\n  finally: {do: note(1)}", leaves=LEAVES | {"crash": lambda _: 1 / 0}
    )
    with pytest.raises(ZeroDivisionError) as caught:
        agent.tick()
    assert ":2:" in caught.value.__notes__[0]
    assert agent.context == [(1, 1)]


def test_halting_awaits_its_async_leaf():
    async def drive(agent):
        try:
            await asyncio.sleep(10)
        finally:
            await asyncio.sleep(0)
            agent.context.append("stopped")

    async def main():
        agent = holding("tree: {do: drive}", leaves=LEAVES | {"drive": drive})
        for tick in range(8):
            agent.blackboard.alarm = tick > 1
            agent.tick()
            await asyncio.sleep(0)
        return agent.context[:2]

    assert asyncio.run(main()) == ["stopped", "start flee"]


@pytest.mark.parametrize(
    ("guest", "message"),
    [
        (
            "blackboard: {gold: 0.5}\ntree: success",
            r":1:.*`gold` is float in .* but int in its holder `worker`",
        ),
        ("events: {hit: {}}\ntree: success", r":1:.*the event `hit`.*same type"),
        ("shared: {pot: 0}\ntree: success", r":1:.*`shared.pot`, which its holder `worker` lacks"),
        ("tree: {do: missing}", r":1:.*no leaf named `missing`"),
        ("name: loop\nblackboard: {errand: null}\ntree: {use: errand}", r":3:.*worker -> loop -> loop"),
    ],
)
def test_a_guest_that_does_not_fit_is_refused_with_its_line(guest, message):
    with pytest.raises(bt.Error, match=f"(?s){message}"):
        holding(guest).tick()


def test_other_values_and_places_are_refused():
    agent = holding()
    for value, message in ((agent.tree, "holds itself"), ("fetch", "'fetch', which is not a tree")):
        agent.blackboard.errand = value
        with pytest.raises(bt.Error, match=message):
            agent.tick()
    with pytest.raises(bt.Error, match="cannot hold a tree"):
        bt.loads("blackboard: {errand: 1}\ntree: {use: errand}")
    with pytest.raises(bt.Error, match="takes no arguments"):
        bt.loads("blackboard: {errand: null}\ntree: {use: errand(1)}")
    with pytest.raises(bt.Error, match="errand"):
        bt.loads("blackboard: {errand: null}\ntree: {use: errand}").spawn_many(2).tick()


def test_an_actors_guest_is_saved_with_its_world(tmp_path):
    world, actor = bt.World(), bt.Actor(name="miner")
    actor.add(bt.loads("blackboard: {errand: null, gold: 0}\ntree: {use: errand}"))
    world.add(actor)
    actor["Tree"].blackboard.errand = bt.loads(
        "blackboard: {gold: 0}\ntree: {sequence: [{wait: 2}, {set: gold += 1}]}"
    )
    world.step()
    world.save(tmp_path / "mine.json")
    loaded = bt.load_world(tmp_path / "mine.json")
    loaded.step()
    loaded.step()
    assert loaded.actor("miner")["Tree"].blackboard.gold == 1


def with_guests(*guests, tree="{use: first}"):
    holder = bt.loads(f"blackboard: {{first: null, second: null}}\ntree: {tree}")
    return holder.spawn([], dict(zip(("first", "second"), guests, strict=False)))


def test_each_guests_task_writes_that_guests_variable():
    async def write(agent, value):
        await asyncio.sleep(0)
        agent.blackboard.x = value

    text = "blackboard: {x: 0}\ntree: {sequence: [{do: write(%d)}, {do: note(x)}]}"
    guests = [bt.loads(text % value, {"write": write, "note": note}) for value in (1, 2)]
    agent = with_guests(*guests, tree="{parallel: [{use: first}, {use: second}]}")
    asyncio.run(agent.run(hz=1000))
    assert sorted(value for _, value in agent.context) == [1, 2]


def test_a_copy_has_its_guests_variables_and_a_reset_forgets_them():
    agent = with_guests(bt.loads("blackboard: {x: 0}\ntree: {repeat: forever, child: {set: x += 1}}"))
    agent.tick()
    twin = copy.copy(agent)
    twin.blackboard.x += 10
    twin.tick()
    assert (agent.blackboard.x, twin.blackboard.x) == (1, 12)
    agent.reset()
    assert not hasattr(agent.blackboard, "x")


def test_fail_on_does_not_hide_a_guests_own_fault():
    guest = bt.loads("blackboard: {x: 0}\ntree: {set: x = 1 // x}")
    with pytest.raises(bt.TickError, match="zero"):
        with_guests(guest, tree="{use: first, fail_on: [Exception]}").tick()


def test_its_variables_can_be_read_straight_after_the_holders_reload():
    agent = with_guests(bt.loads("blackboard: {x: 7}\ntree: running"))
    agent.tick()
    for more in ("", ", third: 0"):
        agent.tree.reload(text=f"blackboard: {{first: null, second: null{more}}}\ntree: {{use: first}}")
        assert agent.blackboard.x == 7


@pytest.mark.parametrize("saved_after", range(4))
@pytest.mark.parametrize("is_halted_first", [False, True])
def test_a_save_into_an_edited_tree_still_owes_the_guests_clean_up(saved_after, is_halted_first):
    guest = bt.loads("tree: {wait: 99, finally: {sequence: [{wait: 2}, {do: note('tidied')}]}}", LEAVES)
    edited = HOLDER.replace("reactive_selector:", "reactive_selector:\n    - {when: gold > 9, wait: 5}")
    agent = bt.loads(HOLDER, LEAVES).spawn([], {"errand": guest})
    for tick in range(8):
        agent.blackboard.alarm = tick >= (1 if is_halted_first else 4)
        agent.tick()
        if tick == saved_after:
            agent = bt.loads(edited, LEAVES).restore(agent.snapshot(), agent.context)
    assert sum("tidied" in entry for entry in agent.context) == 1


def test_a_holder_lets_go_of_a_guest_whose_leaves_lead_back_to_it():
    class Quest:
        def __init__(self):
            self.tree = bt.loads("tree: {do: go}", {"go": self.go})

        def go(self, agent):
            pass

    agent = with_guests((quest := Quest()).tree)
    agent.tick()
    first, quest = weakref.ref(quest), Quest()
    agent = agent.tree.spawn([], {"first": quest.tree})
    agent.tick()
    gc.collect()
    assert first() is None


def test_guests_share_a_keyed_cooldown_that_their_holder_lacks():
    text = "tree: {cooldown: 3, key: slam, child: {do: note('%s')}}"
    first, second = (bt.loads(text % name, LEAVES) for name in "ab")
    agent = with_guests(first)
    agent.tick()
    agent.blackboard.first = second
    agent = agent.tree.restore(json.loads(json.dumps(agent.snapshot())), agent.context)
    for _ in range(3):
        agent.tick()
    assert agent.context == [(1, "a"), (4, "b")]


@pytest.mark.parametrize("steps", ["{use: first}", "{sequence: [{wait: 1}, {use: first}]}"])
def test_it_runs_to_its_end_in_a_clean_up_that_a_reload_removes(steps):
    guest = bt.loads(
        "blackboard: {x: 1}\ntree: {sequence: [{set: x += 1}, {wait: 2}, {do: note(x)}]}", LEAVES
    )
    agent = with_guests(guest, tree=f"{{wait: 9, finally: {steps}}}")
    agent.tick()
    agent.tree.reload(text="tree: running")
    for _ in range(4):
        agent.tick()
    assert [word for _, word in agent.context] == [2]
