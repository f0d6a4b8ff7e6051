import dataclasses
import re
from itertools import combinations, pairwise

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import bt_critters as bt
from bt_critters.drawing.render import laid_out, size_of
from bt_critters.drawing.style import DARK, one_line
from bt_critters.drawing.terminal import tree_text
from bt_critters.drawing.tree_diagram import tree_dot
from bt_critters.language.outline import outline
from tests.drawing.svg import drawn
from tests.drawing.trees import random_tree

GUARD = """
name: guard
blackboard: {health: 100, distance: 99.0, hunger: 0}
subtrees:
  go: {params: [where], tree: {sequence: [{do: plan(where)}, {do: walk}]}}
tree:
  reactive_selector:
    - name: Survive
      resume: true
      sequence: [{check: health < 20}, {do: walk}]
    - when: distance < 10
      do: walk
    - utility:
        - {score: hunger + 1, use: go(3)}
        - {score: 0, if: hunger > 5, then: success, else: failure}
"""
BRAIN = """
  - brain: {inputs: [danger], outputs: [hide, graze], connections: {danger -> hide: 2}}
    choose: {hide: success, graze: failure}
"""
LAYOUTS = ("auto", "fan", "columns", "list")


@pytest.fixture
def guard():
    return bt.loads(GUARD, leaves={"plan": lambda agent, where: True, "walk": lambda agent: bt.RUNNING})


def rule_program(count):
    return bt.loads(
        "tree:\n  rules:\n" + "".join(f"  - {{when: now > {n}, do: eat}}\n" for n in range(count))
    )


def assert_nothing_overlaps(picture):
    boxes = {name: box for name, box in picture.items() if re.fullmatch(r"[ngr]\d+", name)}
    assert [(a, b) for a, b in combinations(boxes, 2) if boxes[a].overlaps(boxes[b])] == []


def test_nodes_say_all_that_the_author_wrote(guard):
    picture = drawn(guard.to_dot())
    assert picture["n1"].text == "→ Survive sequence resume: true"
    assert picture["n2"].text == "health < 20"
    assert picture["g4"].text == "when distance < 10"
    assert (picture["r6"].text, picture["n6"].text) == ("score: hunger + 1", "use: go(3)")
    assert (picture["r11"].text, picture["r12"].text) == ("then", "else")
    assert picture["title"].text == "guard"
    assert "title" not in drawn(guard.to_dot(title=False))


def test_reactive_nodes_have_a_second_outline(guard):
    picture = drawn(guard.to_dot())
    assert (picture["n0"].outlines, picture["n1"].outlines) == (2, 1)
    assert {"place", "selector", "reactive"} <= picture["n0"].classes


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_subtree_has_a_frame_round_its_nodes_alone(guard, layout):
    picture = drawn(guard.to_dot(layout=layout))
    assert [index for index in range(13) if picture["s6"].overlaps(picture[f"n{index}"])] == [6, 7, 8, 9]
    assert all(picture["s6"].holds(picture[f"n{index}"]) for index in (6, 7, 8, 9))


def test_a_frame_holds_the_lines_and_numbers_of_its_columns():
    steps = ", ".join(["{sequence: [{do: a}, {do: b}]}"] * 12)
    picture = drawn(
        bt.loads(f"subtrees: {{s: {{selector: [{steps}]}}}}\ntree: {{use: s}}").to_dot(layout="columns")
    )
    assert all(picture["s0"].holds(picture[name]) for name in ("o2", "e2"))


@settings(max_examples=25)
@given(st.integers(1, 120), st.integers(0, 1000), st.sampled_from(LAYOUTS))
def test_every_node_is_drawn_apart_and_in_reading_order(size, seed, layout):
    definition = random_tree(size, seed)
    picture = drawn(tree_dot(definition, layout=layout))
    assert_nothing_overlaps(picture)
    for place in outline(definition):
        children = [picture[f"n{child.index}"] for child in place.children]
        for child, box in zip(place.children, children, strict=True):
            assert picture[f"e{child.index}"].right >= box.left - 1
        for first, second in pairwise(children):
            is_below = layout != "fan" and second.top >= first.bottom
            assert is_below or second.left >= first.right


def test_a_wide_guard_keeps_clear_of_a_tall_child():
    child = "{do: 'f(" + "1000000, " * 20 + "1)'}"
    tree = bt.loads(f"tree: {{sequence: [{{when: now + dt + now > 1000000, invert: {child}}}]}}")
    assert_nothing_overlaps(drawn(tree.to_dot(layout="list")))


def test_a_small_tree_has_its_children_side_by_side():
    definition = random_tree(20)
    assert tree_dot(definition) == tree_dot(definition, layout="fan")


@pytest.mark.parametrize("seed", range(3))
def test_two_hundred_nodes_fit_a_large_screen_at_full_size(seed):
    width, height = size_of(laid_out(tree_dot(random_tree(200, seed))))
    assert width < 3840
    assert height < 2160


def test_rules_read_as_numbered_lines():
    picture = drawn(rule_program(5).to_dot())
    for number in range(1, 6):
        order, guard, action = (picture[f"{part}{number}"] for part in "ogn")
        assert (order.text, guard.text, action.text) == (str(number), f"when now > {number - 1}", "eat")
        assert order.x < guard.x < action.x
        assert guard.y == pytest.approx(action.y, abs=0.5)


def test_a_long_program_runs_on_in_columns():
    dot = rule_program(150).to_dot()
    width, height = size_of(laid_out(dot))
    assert 1 < width / height < 3
    assert_nothing_overlaps(drawn(dot))


def test_a_tick_shows_in_signs_as_well_as_colours(guard):
    agent = guard.spawn()
    trace = agent.trace()
    agent.tick()
    agent.blackboard.distance = 3.0
    agent.tick()
    picture = drawn(guard.to_dot(tick=trace.last))
    for index, state, sign in ((1, "failure", "✗"), (4, "running", "▶"), (9, "halted", "■")):
        assert state in picture[f"n{index}"].classes & picture[f"e{index}"].classes
        assert picture[f"b{index}"].text == sign
    assert "idle" in picture["n3"].classes
    assert "b3" not in picture
    assert tree_text(guard.definition, trace.last).splitlines()[2:5] == [
        "✗ failure  │  ├─ check: health < 20",
        "           │  └─ do: walk",
        "▶ running  ├─ when distance < 10 → do: walk",
    ]


def test_visits_are_counted_and_the_unvisited_flagged(guard):
    picture = drawn(guard.to_dot(visits={0: 1200, 1: 3, 2: 0}))
    assert [picture[f"b{index}"].text for index in range(4)] == ["1,200", "3", "never", "never"]
    assert len({picture[f"n{index}"].fill for index in range(3)}) == 3
    assert "never" in drawn(guard.to_dot(visits={}))["n0"].classes


def test_folding_hides_children_and_keeps_the_other_ids(guard):
    picture = drawn(guard.to_dot(folded={6, 2}))
    assert picture["n6"].text.endswith("+ 3 folded")
    assert not {"n7", "n8", "n9", "s6"} & picture.keys()
    assert (picture["n2"].text, picture["n10"].text) == ("health < 20", "if: hunger > 5")


def test_the_legend_has_only_what_the_tree_has(guard):
    def legend(dot):
        return [box.text for name, box in drawn(dot).items() if name.startswith("legend") and box.text]

    assert legend(bt.loads("tree: {do: eat}").to_dot()) == ["action"]
    assert len(legend(guard.to_dot())) == 5
    assert legend(guard.to_dot(legend=False)) == []


def test_the_dark_theme(guard):
    assert drawn(guard.to_dot(theme="dark"))["n3"].fill == DARK.soft["green"].fill


@pytest.mark.parametrize(
    ("options", "message"),
    [({"theme": "drak"}, "did you mean `dark`"), ({"layout": "colums"}, "did you mean `columns`")],
)
def test_wrong_options_are_refused(guard, options, message):
    with pytest.raises(bt.Error, match=message):
        guard.to_dot(**options)


def test_a_custom_kind_draws_with_no_more_said():
    @bt.node_kind("sulk", "decorator", bt.Form.DURATION, bt.Field("loud", bt.Form.FLAG, ""), bt.CHILD)
    def sulk(plan):
        plan.relay(plan.child())

    tree = bt.loads("tree: {sulk: 3, loud: true, child: success}", kinds=[sulk])
    assert drawn(tree.to_dot())["n0"].text == "sulk: 3 loud: true"
    assert str(tree) == "sulk: 3, loud: true\n└─ success"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_brain_is_drawn_inside_its_own_panel(layout):
    tree = bt.loads("blackboard: {danger: 0.0}\ntree:\n  sequence:" + BRAIN * 2)
    picture = drawn(tree.to_dot(brains=True, layout=layout))
    for panel in (picture["brain1_panel"], picture["brain4_panel"]):
        inside = sorted(box.text for box in picture.values() if box.text and panel.holds(box))
        assert inside == ["danger", "graze sigmoid", "hide sigmoid"]
    assert "brain1_panel" not in drawn(tree.to_dot())


@settings(max_examples=40)
@given(st.text(st.characters() | st.sampled_from("\\\"'<>&;[]{}|#N \n"), max_size=70))
@example(r"\N \G \n \l \\ ends with \ ".strip())
@example('<script>alert("x")</script>')
@example("<B>x</B>")
@example("&amp; &#60; &nbsp; ]]> -->")
@example('"]; evil [label="')
@example("\x00\x1b[31m\ud800\uffff\u202e")
@example("日本語 Привет مرحبا 🦀")
def test_an_authors_text_stays_text(text):
    switch = bt.loads("tree: {switch: now, cases: {1: success}}").definition.root
    cases = (switch.fields["cases"][0]._replace(value=f"{text}."),)
    root = dataclasses.replace(switch, fields={**switch.fields, "name": f"{text}.", "cases": cases})
    definition = bt.Definition(f"{text}.", root)
    picture = drawn(tree_dot(definition, legend=False))
    assert picture.keys() == {"title", "n0", "n1", "r1", "e1"}
    expected = one_line(f"{text}.").replace(" ", "")
    shown = [picture[name].text.replace(" ", "") for name in ("title", "r1", "n0")]
    assert shown == [expected, expected, expected + "switch:now"]
    lines = tree_text(definition).split("\n")
    assert len(lines) == 2
    assert not re.search(r"[\x00-\x1f\x7f-\x9f\u202e\ud800]", "".join(lines))


@pytest.mark.parametrize("name", ["word " * 60, "x" * 300, "y" * 100_000])
def test_long_text_is_wrapped(name):
    box = drawn(bt.loads(f"tree: {{name: {name}, do: eat}}").to_dot())["n0"]
    assert box.right - box.left < 2400
    assert len(box.text.replace(" ", "")) >= min(len(name.replace(" ", "")), 2000)


def test_conditions_break_between_clauses():
    tree = bt.loads("tree: {check: now + dt > 1000000 and dt * dt < 2000000}")
    assert r"now + dt > 1000000\nand dt * dt < 2000000" in tree.to_dot()


def test_the_deepest_tree_draws():
    tree = bt.loads("tree: " + "{invert: " * 99 + "success" + "}" * 99)
    for layout in LAYOUTS:
        assert drawn(tree.to_dot(layout=layout))["n99"].text == "success"


def test_a_composite_with_no_children_draws():
    for kind in ("sequence", "rules"):
        root = bt.loads(f"tree: {{{kind}: [success]}}").definition.root
        empty = bt.Definition("empty", dataclasses.replace(root, fields={kind: ()}))
        assert all(kind in drawn(tree_dot(empty, layout=layout))["n0"].text for layout in LAYOUTS)
