import json
import threading

import pytest

import bt_critters as bt
from tests.compiler.stage import ticks

HEADING = """
blackboard: {alarm: false, last: 0}
events: {hit: {amount: int}, moved: {x: float, y: float}, whistle: {}}
"""


def note(agent, *values):
    agent.context.append(values[0] if len(values) == 1 else values)


@pytest.fixture(params=["agent", "traced", "member"])
def spawn(request):
    def spawn(tree):
        tree = bt.loads(f"{HEADING}tree: {tree}", [note])
        if request.param == "member":
            return tree.spawn_many(1, context=[])[0]
        return tree.spawn([], trace=request.param == "traced")

    return spawn


def hit(agent, *amounts):
    for amount in amounts:
        agent.send("hit", amount=amount)


FLINCH = "{on: hit(amount), child: {sequence: [{do: note(amount)}, {wait: 2}]}}"


def test_events_that_come_meanwhile_wait_their_turn(spawn):
    agent = spawn(FLINCH)
    assert ticks(agent) == "F"
    hit(agent, 1, 2)
    assert (ticks(agent), agent.context) == ("R", [1])
    hit(agent, 3)
    assert (ticks(agent, 7), agent.context) == ("RRRRRSF", [1, 2, 3])


def test_a_quick_child_handles_them_all_in_one_tick(spawn):
    agent = spawn("{on: 'moved(y, x=across)', child: {do: 'note(across, y)'}}")
    agent.send("moved", x=1, y=2.5)
    agent.send("moved", y=4.0, x=3.0)
    assert (ticks(agent, 2), agent.context) == ("SF", [(1.0, 2.5), (3.0, 4.0)])


def test_restart_halts_the_child_for_each_one(spawn):
    child = "{sequence: [{do: note(amount)}, {wait: 9}], finally: {delay: 1, child: {do: note(-amount)}}}"
    agent = spawn(f"{{on: hit(amount), restart: true, child: {child}}}")
    hit(agent, 1)
    agent.tick()
    hit(agent, 2, 3)
    assert (ticks(agent, 5), agent.context) == ("RRRRR", [1, -1, 2, -2, 3])


def test_wait_for_takes_one_each_and_writes_its_fields(spawn):
    steps = "{wait_for: hit(last)}, {do: note(last)}, {wait_for: hit(amount=last)}, {do: note(last)}"
    agent = spawn(f"{{sequence: [{steps}]}}")
    assert ticks(agent) == "R"
    hit(agent, 1)
    assert (ticks(agent, 2), agent.context) == ("RR", [1])
    hit(agent, 2)
    assert ticks(agent) == "S"
    hit(agent, 3, 4)
    assert (ticks(agent), agent.context) == ("S", [1, 2, 3, 4])


def test_parallel_branches_each_hear_it(spawn):
    agent = spawn(f"{{parallel: [{{wait_for: hit}}, {{wait_for: hit(last)}}, {{force_success: {FLINCH}}}]}}")
    hit(agent, 7)
    assert (ticks(agent, 3), agent.context, agent.blackboard.last) == ("RRS", [7], 7)


def test_those_that_nothing_hears_are_dropped_and_the_trace_says_so(spawn):
    agent = spawn(f"{{when: not alarm, sequence: [{FLINCH}]}}")
    agent.trace()
    hit(agent, 1, 2, 3)
    agent.send("whistle")
    agent.tick()
    assert "dropped 1 `whistle`" in agent.explain()
    assert "amount = 1" in agent.explain()
    agent.blackboard.alarm = True
    agent.tick()
    assert "dropped 2 `hit`" in agent.explain()
    agent.blackboard.alarm = False
    assert (ticks(agent), agent.context) == ("F", [1])


@pytest.mark.parametrize("first", ["hit", "alarm"])
def test_none_is_lost_while_its_listener_waits_for_a_clean_up(spawn, first):
    others = "{when: alarm, do: note(0)}, {running: , finally: {wait: 3}}"
    agent = spawn(f"{{reactive_selector: [{FLINCH}, {others}]}}")
    agent.tick()
    agent.blackboard.alarm = first == "alarm"
    ticks(agent, first == "alarm")
    for amount in range(1, 5):
        hit(agent, amount)
        agent.tick()
    ticks(agent, 12)
    assert [amount for amount in agent.context if amount] == [1, 2, 3, 4]


def test_a_tree_s_own_event_is_seen_on_its_next_tick(spawn):
    agent = spawn("{selector: [{on: hit(amount), child: {do: note(amount)}}, {send: hit(now * 2)}]}")
    assert (ticks(agent, 4), agent.context) == ("SSSS", [2, 6])


@pytest.mark.parametrize("spawn", ["agent", "traced"], indirect=True)
def test_a_snapshot_and_a_reload_keep_what_waits(spawn):
    agent = spawn(FLINCH)
    hit(agent, 1, 2)
    agent.tick()
    hit(agent, 3)
    agent = agent.tree.restore(json.loads(json.dumps(agent.snapshot())), [])
    agent.tree.reload(text=f"{HEADING}tree: {FLINCH}")
    assert (ticks(agent, 6), agent.context) == ("RRRRRS", [2, 3])


def test_it_goes_to_an_agent_or_to_a_whole_group():
    listener = bt.loads(f"{HEADING}tree: {{on: hit(amount), child: {{do: note(amount)}}}}", [note])
    text = "blackboard: {friend: null}\nevents: {hit: {amount: int}}\n"
    text += "tree: {sequence: [{send: hit(1), to: shared}, {send: hit(2), to: friend}]}"
    near, far = listener.spawn([]), listener.spawn([], shared=listener.new_group())
    sender = bt.loads(text).spawn(shared=listener.shared)
    assert ticks(sender) == "F"
    sender.blackboard.friend = far
    assert ticks(sender) + ticks(near) + ticks(far) == "SSS"
    assert (near.context, far.context) == ([1, 1], [2])


def test_threads_lose_none():
    agent = bt.loads(f"{HEADING}tree: {{on: hit(amount), child: {{set: last += amount}}}}").spawn()
    threads = [threading.Thread(target=hit, args=(agent, *[1] * 2000)) for _ in range(4)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        agent.tick()
    agent.tick()
    assert agent.blackboard.last == 8000


@pytest.mark.parametrize(
    ("event", "fields", "message"),
    [
        ("hti", {}, "no event `hti`"),
        ("hit", {"amout": 1}, "no field `amout`; did you mean `amount`"),
        ("hit", {}, "needs a value for `amount`"),
        ("hit", {"amount": 1, "by": 2}, "no field `by`"),
        ("hit", {"amount": "5"}, "'5' is not an int"),
    ],
)
def test_the_host_s_mistakes_are_named(spawn, event, fields, message):
    with pytest.raises(bt.Error, match=message):
        spawn(FLINCH).send(event, **fields)


def test_a_full_queue_is_an_error_and_loses_nothing(spawn):
    agent = spawn("{on: hit(amount), child: {set: last += amount}}")
    with pytest.raises(bt.Error, match="limit of 10,000"):
        hit(agent, *[1] * 10_001)
    assert (ticks(agent), agent.blackboard.last) == ("S", 10_000)
    flooding = spawn(
        "{parallel: [{force_success: {on: hit, child: running}}, {repeat: forever, child: {send: hit(1)}}]}"
    )
    hit(flooding, 1)
    with pytest.raises(bt.TickError, match=r"<text>:4:\d+: `send: hit\(1\)`: the queue"):
        ticks(flooding, 10_005)


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ("{on: hits, child: success}", "no event `hits`(.|\n)*did you mean `hit`"),
        ("{on: hit(amout), child: success}", "no field `amout`"),
        ("{send: hit}", "needs a value for `amount`"),
        ("{send: \"hit('x')\"}", "text where an int is needed"),
        ("{send: 'hit(1, 2)'}", "so many fields"),
        ("{send: whistle, to: last}", "`to` is an int"),
        ("{wait_for: hit(lats)}", "unknown variable `lats`"),
    ],
)
def test_the_author_s_mistakes_have_a_line(tree, message):
    with pytest.raises(bt.FileError, match=f"<text>:4:.*{message}"):
        bt.loads(f"{HEADING}tree: {tree}")


def test_a_restart_passes_over_no_event_that_a_clean_up_has_held_up(spawn):
    restarting = FLINCH.replace("child:", "restart: true, child:")
    agent = spawn(f"{{reactive_selector: [{restarting}, {{wait: 99, finally: {{wait: 2}}}}]}}")
    agent.tick()
    hit(agent, 1, 2)
    agent.tick()
    hit(agent, 3)
    ticks(agent, 2)
    assert agent.context == [1, 2, 3]


def test_events_wait_for_a_running_listener_that_a_tick_passes_over(spawn):
    agent = spawn(f"{{while_do_else: {{wait_until: not alarm}}, then: {FLINCH}}}")
    hit(agent, 1, 2)
    for alarm in (False, True, False, False):
        agent.blackboard.alarm = alarm
        agent.tick()
    assert agent.context == [1, 2]
