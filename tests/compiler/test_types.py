"""Enums, and the annotations of leaves' parameters."""

import pytest

import bt_critters as bt

ORDER = "blackboard: {order: {enum: [work, rally, flee]}, word: flee, speed: 1.5, thing: null, xs: [1]}\n"


@pytest.mark.parametrize(
    "node",
    [
        "check: order == 'ralley'",
        "check: \"'ralley' != order\"",
        "check: order in ['work', 'ralley']",
        "set: order = 'work' if now else 'ralley'",
        "{switch: order, cases: {ralley: success}}",
    ],
)
def test_a_text_that_the_enum_lacks_is_an_error_and_outside_labels_a_warning(node):
    with pytest.raises(bt.FileError, match=r"<text>:3:.*`ralley` is not one(.|\n)*did you mean `rally`"):
        bt.loads(f"{ORDER}tree:\n  {node}")
    tree = bt.loads(f"{ORDER.replace('enum:', 'default: work, labels:')}tree:\n  {node}")
    assert any("`ralley` is not one" in finding.message for finding in bt.check(tree))


def test_an_enum_starts_at_its_first_label_and_takes_no_other_text():
    variables = "{order: {enum: [work, flee]}, word: {default: flee, labels: [nap]}}"
    tree = bt.loads(f"blackboard: {variables}\ntree: {{set: order = word}}")
    assert bt.loads(tree.to_yaml()).definition == tree.definition
    for agent in (tree.spawn(), tree.spawn_many(1)[0]):
        assert agent.blackboard.order == "work"
        agent.tick()
        agent.blackboard.word = "nap"
        with pytest.raises(bt.TickError, match="cannot set `order`: 'nap' is not one of its labels"):
            agent.tick()
        assert agent.blackboard.order == "flee"


def test_check_warns_of_a_switch_that_misses_a_label():
    def warnings(more):
        tree = bt.loads(f"{ORDER}tree: {{switch: order, cases: {{work: success, flee: failure}}{more}}}")
        return [finding.message for finding in bt.check(tree) if "no case" in finding.message]

    assert warnings("") == ["this `switch` has no case for `rally`, and no `default`"]
    assert warnings(", default: failure") == []


def drive(agent, gear: int = 1, speed: "float" = 0.0, to: str | None = None, by: list[str] = ()):
    agent.context = (gear, speed, to)


def count(agent, out: bt.Port[int]):
    out.value += 1


@pytest.mark.parametrize(
    "call",
    [
        "drive('x')",
        "drive(2.5)",
        "drive(speed=word)",
        "drive(to=3)",
        "drive(by=xs)",
        "drive(xs)",
        "count(speed)",
    ],
)
def test_an_argument_of_the_wrong_type_is_refused_on_loading(call):
    with pytest.raises(bt.FileError, match=r"<text>:3:.*takes .* for `\w+`, and is given"):
        bt.loads(f"{ORDER}tree:\n  do: {call}", [drive, count])


def test_one_that_cannot_be_seen_on_loading_is_tested_on_the_tick():
    agent = bt.loads(f"{ORDER}tree:\n  do: drive(speed * 2, thing, null)", [drive]).spawn(
        blackboard={"thing": 2}
    )
    agent.tick()
    assert repr(agent.context) == "(3, 2.0, None)"
    agent.blackboard.thing = "fast"
    with pytest.raises(bt.TickError, match="'fast' is not a float"):
        agent.tick()
