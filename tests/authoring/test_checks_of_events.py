"""What `check` says of events, clean-ups, locals and subtrees that are arguments."""

import pytest

from tests.authoring.test_checks import messages


def assert_says(found, expected):
    assert len(found) == len(expected), found
    assert all(part in message for part, message in zip(expected, found, strict=True)), found


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        ("{send: hit}", ["sends `hit` to itself, but no node listens"]),
        ("{send: hit, to: shared}", []),
        ("{selector: [{on: hit, child: {do: a}}, {wait: 5}]}", ["loses its events while `wait: 5` runs"]),
        ("{selector: [{on: hit, child: {do: a}, finally: {do: b}}, running]}", ["loses its events"]),
        ("{selector: [{on: hit, child: {do: a}}, {do: b}]}", []),
        ("{reactive_selector: [{on: hit, child: {do: a}}, {wait: 5}]}", []),
        (
            "{reactive_selector: [{on: hit, child: {wait: 2}}, {on: fell, child: {set: x += 1}}]}",
            ["above it"],
        ),
        ("{reactive_selector: [{on: fell, child: {set: x += 1}}, {on: hit, child: {wait: 2}}]}", []),
        ("{reactive_selector: [{on: hit, child: {wait: 2}}, {on: fell, child: {wait: 2}}]}", []),
        ("{reactive_sequence: [{wait_for: hit}, {wait: 5}]}", ["needs a new `hit` on every tick"]),
        ("{sequence: [{wait_for: hit}, {wait: 5}]}", []),
        (
            "{repeat: 9, child: {sequence: [{wait_for: hit}, {set: x += 1}]}}",
            ["takes one event on each tick"],
        ),
        ("{repeat: 9, child: {sequence: [{wait_for: hit}, {do: a}]}}", []),
        ("{sequence: [{send: hit}, {wait: 3}, {wait_for: hit}]}", ["misses its event if `wait: 3`"]),
        ("{sequence: [{send: hit}, {do: a}, {wait_for: hit}]}", []),
        ("{reactive_sequence: [{wait: 2, finally: {do: a}}, {do: b}]}", ["restarted for ever"]),
        ("{reactive_sequence: [{do: a, finally: {wait: 2}}, {do: b}]}", ["restarted for ever"]),
        ("{reactive_sequence: [{do: a, finally: {do: c}}, {do: b}]}", []),
        ("{reactive_sequence: [{cooldown: 3, key: k, child: {do: a}}, {do: b}]}", ["cools down"]),
        ("{do: a, finally: {reactive_sequence: [{wait: 2}, {do: b}]}}", ["restarted for ever"]),
        ("{when: x == 0, sequence: [{set: x = 1}, {wait: 2}], finally: {do: a}}", ["makes `x == 0` false"]),
        ("{when: x == 0, do: a, finally: {sequence: [{set: x = 1}, {wait: 2}]}}", []),
        ("{sequence: [{do: a, finally: failure}, {do: b}]}", []),
        ("{repeat: forever, child: {do: a}, finally: {do: b}}", []),
        ("{sequence: [{do: a, finally: running}, {do: b}]}", []),
    ],
)
def test_where_a_node_stands(tree, expected):
    declared = "blackboard: {x: 0}  # for the host\nevents: {hit: {}, fell: {}}  # for the host\n"
    assert_says(messages(f"{declared}tree: {tree}"), expected)


HIT = "events: {hit: {amount: int}}\n"
CAREFULLY = "carefully: {params: [work], tree: {retry: 2, child: {use: work}}}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HIT + "tree: success", ["no node listens for the event `hit`"]),
        (HIT + "subtrees: {a: success}", []),
        (HIT + "tree: {on: hit(amount), child: {when: amount > 1, do: a}}", []),
        (HIT + "blackboard: {x: 0}\ntree: {wait_for: hit(x)}", ["`x` is never read"]),
        (HIT + "subtrees: {a: {params: [out], wait_for: hit(out)}}\ntree: success", []),
        (HIT + "blackboard: {ally: null}\ntree: {send: hit(1), to: ally}", []),
        ("blackboard: {pos: {type: vec2}, hp: 1}\ntree: {check: any(it.hp > 1 for it in near(3))}", []),
        (
            "blackboard: {pos: {type: vec2}, foe: {type: agent}}\ntree: {pick: foe in near(3)}",
            ["`foe` is never"],
        ),
        ("groups: {pack: {x: 0}}\ntree: {check: pack.x > 1}", []),
        ("subtrees: {a: {locals: {n: 0}, sequence: [{set: n += 1}, {check: n > 1}]}}\ntree: {use: a}", []),
        (
            "subtrees: {a: {locals: {n: 0}, tree: success}}\ntree: {use: a}",
            ["local `n` of `a` is never read"],
        ),
        (f"subtrees: {{{CAREFULLY}, dig: {{do: a}}}}\ntree: {{use: carefully(dig)}}", []),
        (f"subtrees: {{{CAREFULLY}, b: {{params: [job], use: carefully(job)}}}}", []),
        (f"subtrees: {{{CAREFULLY}}}\ntree: {{use: work}}", ["no subtree named `work`"]),
        ("blackboard: {m: {enum: [a, b]}}\ntree: {switch: m, cases: {a: success}}", ["`b`"]),
    ],
)
def test_what_is_declared(text, expected):
    assert_says(messages(text), expected)


def test_a_stand_in_for_a_subtree_needs_no_leaf():
    assert messages(f"subtrees: {{{CAREFULLY}}}", {}) == []
