"""Arguments, repeats, clean-ups and badges, in diagrams and in the terminal."""

import re
from xml.etree import ElementTree

import pytest

import bt_critters as bt
from bt_critters.drawing.render import render
from bt_critters.drawing.terminal import tree_text
from bt_critters.drawing.tree_diagram import tree_dot
from bt_critters.language.outline import outline
from tests.drawing.svg import Drawn, drawn, parts_of
from tests.drawing.trees import random_tree

OGRE = """
blackboard: {near: false}
subtrees:
  strike: {params: [windup, {reach: 3}], tree: {when: reach > 1, wait: windup}}
  combo: {params: [speed], tree: {sequence: [{use: strike(1 / speed)}, {use: strike(speed)}]}}
  carefully: {params: [work], tree: {use: work, finally: {do: tidy}}}
tree:
  reactive_selector:
    - {name: Close, when: near, use: combo(2)}
    - use: combo(4)
    - use: carefully(strike(9))
"""


def asides(text):
    return re.findall(r"# (.*)", str(bt.loads(text)))


def test_each_use_shows_its_own_values():
    parts = drawn(bt.loads(OGRE).to_dot())
    assert (parts["n4"].text, parts["g4"].text) == (
        "wait: windup windup is 1 / 2",
        "when reach > 1 reach is 3",
    )
    assert [aside for aside in asides(OGRE) if "windup" in aside or "work" in aside] == [
        *(f"reach is 3, windup is {value}" for value in ("1 / 2", 2, "1 / 4", 4)),
        "work is strike(9)",
        "reach is 3, windup is 9",
    ]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("{for_each: n in range(n), child: {do: f(n)}}", ["n is 2"]),
        ("{on: hit(n), child: {do: f(n)}}", []),
        ("{sequence: [{set: n -= 1}, {check: n > 0}]}", ["n starts as 2"] * 2),
        ("{do: n}", []),
    ],
)
def test_no_value_is_claimed_for_a_name_that_means_something_else(body, said):
    text = f"events: {{hit: {{n: int}}}}\nsubtrees: {{s: {{params: [n], tree: {body}}}}}\ntree: {{use: s(2)}}"
    assert asides(text) == said


def test_a_subtree_drawn_once_has_the_visits_of_all_its_uses():
    tree = bt.loads(OGRE)
    parts = drawn(tree.to_dot(subtrees_once=True, visits=dict.fromkeys(range(len(tree.plan.places)), 1)))
    assert [name for name, part in parts.items() if part.text.startswith("wait")] == ["n4"]
    assert (parts["n4"].text, parts["b4"].text) == ("wait: windup", "5")
    assert parts["n7"].text.endswith("drawn at its first use")


def test_a_use_that_a_tick_reached_is_not_folded():
    tree = bt.loads(OGRE, {"tidy": print})
    agent = tree.spawn(trace=True)
    agent.tick()
    text = tree_text(tree.definition, agent.trace().last, subtrees_once=True)
    assert re.search(r"running.*windup is 1 / 4", text)


def test_folding_by_name():
    tree = bt.loads(OGRE)
    assert "n2" not in drawn(tree.to_dot(folded={"Close"}))
    assert "wait" not in tree_text(tree.definition, folded={"strike"})
    with pytest.raises(bt.Error, match="did you mean `Close`"):
        tree.to_dot(folded={"Clos"})


def test_only_the_clean_up_is_marked_finally():
    parts = drawn(bt.loads("tree: {do: work, finally: {do: tidy}}").to_dot())
    assert [name for name, part in parts.items() if "finally" in part.text] == ["r2"]
    assert parts["s2"].holds(parts["n2"])
    assert not parts["s2"].overlaps(parts["n1"])


def test_a_branch_that_waits_for_a_clean_up_is_neither_idle_nor_halted():
    tree = bt.loads("tree: {reactive_selector: [{when: now > 1, wait: 9}, {wait: 9, finally: {wait: 5}}]}")
    agent = tree.spawn(trace=True)
    for _ in range(4):
        agent.tick()
    parts = drawn(tree.to_dot(tick=agent.trace()))
    for name, state in {"n1": "waiting", "n3": "idle", "n4": "running"}.items():
        assert state in parts[name].classes


@pytest.mark.parametrize("layout", ["fan", "columns", "list"])
def test_no_badge_covers_text(layout):
    definition = random_tree(60, seed=4)
    svg = render(
        tree_dot(definition, layout=layout, visits={it.index: 0 for it in outline(definition)}), "svg"
    )
    badges = {name: part for name, part in parts_of(svg).items() if "badge" in part.classes}
    assert len(badges) == 60
    for group in ElementTree.fromstring(svg).iterfind(".//{*}g[@class!='graph']"):
        for line in group.iterfind("{*}text") if group.get("id") not in badges else ():
            x, y, size = (float(line.get(key)) for key in ("x", "y", "font-size"))
            width = len(line.text) * size / 2
            left = x - width / 2 * (line.get("text-anchor") == "middle")
            ink = Drawn("", set(), left, y - 0.75 * size, left + width, y + 0.2 * size, "", 0)
            assert not any(badge.overlaps(ink) for badge in badges.values()), line.text
