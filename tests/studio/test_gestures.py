"""Gestures on a tree's text. Thousands of random ones are held against the same gestures on plain data."""

import difflib
import os
import re
from collections import Counter
from copy import deepcopy
from itertools import count
from random import Random
from textwrap import dedent

import pytest

import bt_critters as bt
from bt_critters.base.documents import parse_document, plain
from bt_critters.base.errors import Source
from bt_critters.language.kinds import standard_kinds
from bt_critters.studio.diagrams import Outline
from bt_critters.studio.editing import gestures, names
from bt_critters.studio.editing.draft import Draft
from bt_critters.studio.editing.history import History
from bt_critters.studio.editing.sketch import Address, Sketch
from bt_critters.studio.editing.splices import Text
from bt_critters.studio.sheet import Sheet

FILE = "/tree.yaml"
SEEDS = int(os.environ.get("STUDIO_GESTURE_SEEDS", "30"))
BLOCK = """\
# c1 The whole file, with an accent: é, and 🐜
name: 'quoted'   # c2

blackboard:
  health: 100  # c3

tree:   # c4
  reactive_selector:
    # c5
    - name: "Survive # no comment"
      sequence:  # c6
      - check: health < 20  # c7
      -   do: flee(1, 2)
          # c8

      # c9
      - set: |
          health = 1
          health += 2

    - when: health >
        5
      cooldown: 3
      child: {do: attack}  # c10
    -
      # c11
      if: health > 1
      # c12
      then: success
      else:
        # c13
        wait: 2
    - switch: health
      cases:
        # c14
        1: failure  # c15
        two: {wait: 1}
    - utility:
        - score: 1
          do: rest  # c16
        - {do: work, score: health}

# c17
description: last
"""
FLOW = """\
# c1
{blackboard: {health: 100},  # c2
 tree: {selector: [
    # c3
    {name: One, sequence: [{check: health < 20}, do: flee, {do: "go(1, 2)"} , success]},  # c4
    {cooldown: 3, child: {do: 'attack'}},

    # c5
    {if: health > 1,  # c6
     then: {wait: 1},
     else: failure}
    , {switch: health, cases: {1: running, two: {invert: {do: b}}}},
    {utility: [{score: 2, do: rest}, ]}  # c7
 ]},
 description: last}
"""
MIXED = "tree:\n  sequence: [{do: a}, {do: b}]  # c1\nblackboard: {health: 1}\ndescription: last"

# What this test knows of each kind: its keys that hold nodes, and its fresh form.
HOLDS = {
    **{kind: {kind: list} for kind in ("sequence", "selector", "reactive_selector", "utility")},
    "invert": {"invert": None},
    "cooldown": {"child": None},
    "timeout": {"child": None},
    "if": {"then": None, "else": None},
    "switch": {"cases": dict, "default": None},
    **{kind: {} for kind in ("do", "use", "check", "set", "wait", "success", "failure", "running")},
}
FRESH = {
    "sequence": {"sequence": []},
    "utility": {"utility": []},
    "invert": {"invert": None},
    "cooldown": {"cooldown": None, "child": None},
    "if": {"if": None, "then": None},
    "switch": {"switch": None, "cases": {}},
    "do": {"do": None},
    "success": "success",
}
ALIKE = [["sequence", "selector", "reactive_selector", "utility"], ["cooldown", "timeout"]]
VALUES = ["health", "f(health, 2)", "a: b", "x[0] # y", "it's", "not health", 'say("é")', ""]


class RefusedError(Exception):
    pass


def draft_of(text, home=(), **others):
    texts = {FILE: text, **{f"/{name}.yaml": each for name, each in others.items()}}
    return Draft(Sketch(Address(FILE, home), lambda file: Text(texts[file]), standard_kinds()))


def at(*route):
    return Address(FILE, route)


def data_of(text):
    return plain(parse_document(Source(FILE, text)))


def in_order(data):
    """The order of cases matters, and that of other keys does not."""
    if isinstance(data, list):
        return [in_order(item) for item in data]
    if not isinstance(data, dict):
        return data
    return {key: in_order(list(map(list, it.items())) if key == "cases" else it) for key, it in data.items()}


class Model:
    """The gestures on lists and dicts."""

    def __init__(self, data):
        self.data = deepcopy(data)

    def get(self, route):
        value = self.data
        for step in route:
            value = value[step]
        return value

    def routes(self):
        roots = [("tree",), *(("subtrees", name) for name in self.data.get("subtrees", ()))]
        return [route for root in roots for route in self.under(root)]

    def under(self, route):
        yield route
        for child in self.children(route):
            yield from self.under(child)

    def children(self, route):
        node = self.get(route)
        for key, shape in HOLDS.get(kind_of(node), {}).items():
            if key in node:
                steps = range(len(node[key])) if shape is list else node[key] if shape else ()
                yield from [(*route, key, step) for step in steps] if shape else [(*route, key)]

    def parent(self, route):
        return next((it for it in (route[:-1], route[:-2]) if it in self.routes()), None)

    def filled(self, route):
        if self.get(route) is None:
            raise RefusedError
        return self.get(route)

    def put(self, route, where, node, key=None):
        target, owner, step = self.get(route), self.get(route[:-1]), route[-1]
        is_listed = isinstance(step, int) or route[-2:-1] == ("cases",)
        parent = self.parent(route)
        if target is None and not (is_listed and where != "into"):
            owner[step] = fitted(node, parent and self.get(parent))
        elif where == "into":
            holds = HOLDS[kind_of(target)]
            holder = next((it for it, shape in holds.items() if shape or target.get(it) is None), None)
            if holder is None:
                raise RefusedError
            if holds[holder]:
                insert(target[holder], len(target[holder]), fitted(node, target), key)
            else:
                target[holder] = fitted(node, target)
        elif is_listed:
            index = step if isinstance(step, int) else list(owner).index(step)
            insert(owner, index + (where == "after"), fitted(node, self.get(parent)), key)
        else:
            raise RefusedError

    def add(self, route, where, kind):
        node, fresh = self.get(route), deepcopy(FRESH[kind])
        if node is None or where != "around":
            try:
                return self.put(route, "into" if where == "around" else where, fresh)
            except RefusedError:
                if where != "into":
                    raise
        outer = Model({"tree": fresh})
        outer.put(("tree",), "into", fitted(node, None))
        return self.replace(route, outer.data["tree"])

    def replace(self, route, node):
        old = self.get(route)
        score = {"score": old["score"]} if isinstance(old, dict) and "score" in old else {}
        self.get(route[:-1])[route[-1]] = as_mapping(node) | score if score else node

    def paste(self, route, where, text):
        self.put(route, where, data_of(text))

    def duplicate(self, route):
        self.put(route, "after", deepcopy(self.filled(route)))

    def delete(self, route):
        if is_needed(route):
            self.filled(route)
        remove(self.get(route[:-1]), route[-1], is_needed(route))

    def move(self, source, route, where):
        node, owner, step = self.filled(source), self.get(source[:-1]), source[-1]
        if route[: len(source)] == source:
            raise RefusedError
        # The old place is marked, and goes only once the new one is filled.
        owner[step] = mark = {"do": object()}
        self.put(route, where, node, (step, mark) if source[-2:-1] == ("cases",) else None)
        steps = enumerate(owner) if isinstance(owner, list) else owner.items()
        for step in [step for step, value in steps if value is mark]:
            remove(owner, step, is_needed(source))

    def unwrap(self, route):
        node, children = self.filled(route), [it for it in map(self.get, self.children(route)) if it]
        if len(children) != 1 or ("when" in node and "when" in as_mapping(children[0])):
            raise RefusedError
        child, kept = fitted(children[0], None), {key: node[key] for key in ("name", "when") if key in node}
        self.replace(route, kept | as_mapping(child) if kept else child)

    def change_kind(self, route, kind):
        node = self.get(route)
        node[kind] = node.pop(old := kind_of(node)) if kind_of(node) != kind else node[old := kind]
        if old == "utility":
            node[kind] = [fitted(child, node) for child in node[kind]]

    def set_field(self, route, key, value):
        node = as_mapping(self.filled(route))
        if value or key in node:
            self.get(route[:-1])[route[-1]] = node
            node[key] = value or None
            if not value and key in ("name", "when"):
                del node[key]

    def extract(self, route, name):
        self.data.setdefault("subtrees", {})[name] = fitted(self.filled(route), None)
        self.replace(route, {"use": name})


def kind_of(node):
    return node if isinstance(node, str) else next((key for key in node or () if key in HOLDS), None)


def as_mapping(node):
    return {node: None} if isinstance(node, str) else node


def fitted(node, parent):
    is_foreign = isinstance(node, dict) and kind_of(parent) != "utility"
    return {key: value for key, value in node.items() if key != "score"} if is_foreign else node


def is_needed(route):
    return route[-1] in ("tree", "invert", "child", "then") or route[:-1] == ("subtrees",)


def remove(owner, step, leaves_hole):
    if leaves_hole:
        owner[step] = None
    else:
        del owner[step]


def insert(owner, index, node, moved_case):
    if isinstance(owner, list):
        return owner.insert(index, node)
    key, mark = moved_case or (None, None)
    if key is None or (key in owner and owner[key] is not mark):
        key = next(f"case_{n}" for n in count(1) if f"case_{n}" not in owner)
    items = list(owner.items())
    owner.clear()
    return owner.update(
        it for it in [*items[:index], (key, node), *items[index:]] if it[0] != key or it[1] is node
    )


def random_gesture(random, model, text, number):
    routes = model.routes()
    route, other = random.choice(routes), random.choice(routes)
    where, kind = random.choice(["before", "after", "into"]), kind_of(model.get(route))
    alike = next((kinds for kinds in ALIKE if kind in kinds), None)
    own = [kind] if kind in ("do", "check", "set", "if", "switch", "cooldown") else []
    choices = [
        *[("add", route, random.choice([where, "around"]), random.choice(list(FRESH)))] * 2,
        *[("move", other, route, where)] * 4,
        ("set_field", route, random.choice(["name", "when", *own]), random.choice(VALUES)),
        ("unwrap", route),
        ("duplicate", route),
        *[("delete", route)] * (len(route) > 3) * (1 + len(routes) // 20),
        *[("change_kind", route, random.choice(alike or [""]))] * 2 * bool(alike),
        *[("extract", route, f"part_{number}")] * (len(route) > 3),
    ]
    if model.get(other) is not None and len(other) > 3:
        choices.append(("paste", route, where, gestures.copy(draft_of(text), at(*other))))
    return random.choice(choices)


def comments_in(text):
    return Counter(re.findall(r"# c\d+", text))


def changes(old, new):
    return "\n".join(difflib.unified_diff(old.split("\n"), new.split("\n"), lineterm=""))


def is_subsequence(parts, text):
    position = 0
    return all((position := text.find(part, position) + len(part)) >= len(part) for part in parts)


def untouched_lines(text, routes):
    """The lines that lie outside the parents of these nodes, and outside the comments around those."""
    source, lines = Text(text), dict(enumerate(text.split("\n")))
    for route in routes:
        owner = source.at(route[:-1])
        entry = owner.entry(route[-1])
        first, last = (text.count("\n", 0, it) for it in (source.top(owner, entry), source.bottom(entry)))
        # The line of a key changes when its list becomes empty, and a neighbour in brackets gains a comma.
        lines = {number: line for number, line in lines.items() if not first <= number <= last}
    return list(lines.values())


@pytest.mark.parametrize("original", [BLOCK, FLOW, MIXED], ids=["block", "flow", "mixed"])
def test_random_gestures_give_the_expected_tree_and_touch_nothing_else(original):
    made = Counter()
    for seed in range(SEEDS):
        random, text, history, data = Random(seed), original, History(), data_of(original)
        for number in range(40):
            model, draft = Model(data), draft_of(text)
            name, *arguments = gesture = random_gesture(random, model, text, number)
            routes = [it for it in arguments if isinstance(it, tuple)]
            parents = [model.parent(it) or it for it in routes]
            addressed = [at(*it) if isinstance(it, tuple) else it for it in arguments]
            try:
                getattr(model, name)(*arguments)
            except RefusedError:
                with pytest.raises(bt.Error):
                    getattr(gestures, name)(draft, *addressed)
                continue
            story = f"seed {seed}: {gesture}\n"
            try:
                selected = getattr(gestures, name)(draft, *addressed)
                data = data_of(new := draft.texts[FILE].text)
            except bt.Error as error:
                pytest.fail(f"{story}{error}\n{changes(text, draft.texts[FILE].text)}")
            story += changes(text, new)
            assert in_order(data) == in_order(model.data), story
            assert selected.route in model.routes(), story
            if name == "extract":
                parents.append(("subtrees",) if "subtrees" in data_of(text) else ("tree",))
            assert is_subsequence(untouched_lines(text, parents), new), story
            before, after = comments_in(text), comments_in(new)
            if name in ("duplicate", "paste"):
                assert after >= before, story
            elif name == "delete" or (name == "set_field" and not arguments[-1]):
                assert after <= before, story
                assert not before - after - comments_in(gestures.copy(draft_of(text), at(*parents[0]))), story
            else:
                assert after == before, story
            history.record({FILE: text}, {FILE: (text := new)})
            made[name] += 1
        last = text
        while history.can_undo:
            text = history.undo({FILE: text})[FILE]
        assert text == original
        while history.can_redo:
            text = history.redo({FILE: text})[FILE]
        assert text == last
    assert len(made) == 9
    assert made.total() > 20 * SEEDS


def after(text, gesture, *arguments, **others):
    gesture(draft := draft_of(dedent(text), **others), *arguments)
    return draft.texts[FILE].text


PATROL = """\
tree:
  sequence:
    # Look first.
    - check: 'safe'  # cheap

    - {do: walk}
    - cooldown: 3
      child: {do: shout}  # loud
"""
FIRST, SECOND, THIRD = (at("tree", "sequence", index) for index in range(3))


@pytest.mark.parametrize(
    ("gesture", "arguments", "old", "new"),
    [
        (gestures.set_field, (FIRST, "check", "it's"), "'safe'", "'it''s'"),
        (gestures.set_field, (SECOND, "do", "walk(1, 2)"), "do: walk", 'do: "walk(1, 2)"'),
        (gestures.set_field, (SECOND, "when", "x"), "{do: walk", "{when: x, do: walk"),
        (gestures.set_field, (THIRD, "name", "Yell"), "- cooldown", "- name: Yell\n      cooldown"),
        (gestures.add, (THIRD, "before", "do", "eat"), "    - cool", "    - do: eat\n    - cool"),
        (gestures.add, (SECOND, "into", "invert"), "{do: walk}", "invert: {do: walk}"),
        (gestures.unwrap, (THIRD,), "cooldown: 3\n      child: {do: shout}", "{do: shout}"),
        (gestures.delete, (FIRST,), "    # Look first.\n    - check: 'safe'  # cheap\n", ""),
        (gestures.delete, (THIRD.then("child"),), " {do: shout}  # loud", ""),
        (gestures.change_kind, (at("tree"), "selector"), "sequence", "selector"),
        (gestures.change_kind, (FIRST, "wait_until"), "check", "wait_until"),
        (gestures.change_kind, (THIRD, "once"), "cooldown: 3\n      child:", "once:"),
        (gestures.change_kind, (THIRD, "retry"), "cooldown: 3", "retry:"),
        (gestures.change_kind, (SECOND, "success"), "{do: walk}", "success"),
        (
            gestures.change_kind,
            (THIRD, "sequence"),
            "cooldown: 3\n      child: {do: shout}",
            "sequence:\n        - {do: shout}",
        ),
        (
            gestures.set_field,
            (SECOND, "fail_on", "OSError, A"),
            "{do: walk",
            "{fail_on: [OSError, A], do: walk",
        ),
        (gestures.add, (SECOND, "around", "finally"), "{do: walk", "{do: walk, finally: "),
        (names.declare, (("blackboard",), "safe", "true"), "tree:", "blackboard:\n  safe: true\ntree:"),
    ],
)
def test_a_gesture_is_the_smallest_edit(gesture, arguments, old, new):
    assert after(PATROL, gesture, *arguments) == PATROL.replace(old, new)


def test_comments_move_with_their_node():
    first = "    # Look first.\n    - check: 'safe'  # cheap\n"
    assert after(PATROL, gestures.move, FIRST, THIRD, "after") == PATROL.replace(first, "") + first


@pytest.mark.parametrize(
    ("gesture", "arguments", "why"),
    [
        (gestures.add, (FIRST, "into", "do"), "`check` takes no children"),
        (gestures.add, (at("tree"), "after", "do"), "a root has no neighbours"),
        (gestures.move, (FIRST, THIRD, "into"), "`cooldown` has no room"),
        (gestures.move, (FIRST, THIRD.then("child"), "after"), "`cooldown` holds one node"),
        (gestures.move, (THIRD, THIRD.then("child"), "into"), "inside itself"),
        (gestures.change_kind, (at("tree"), "invert"), "no room for this node's children"),
        (gestures.unwrap, (at("tree"),), "this has 3"),
        (gestures.paste, (FIRST, "after", "some words"), "does not hold a node"),
        (gestures.delete, (at("tree", "sequence", 9),), "has changed meanwhile"),
    ],
)
def test_a_refusal_says_why(gesture, arguments, why):
    with pytest.raises(bt.Error, match=why):
        after(PATROL, gesture, *arguments)


def test_every_kind_can_be_added_and_is_drawn_before_it_is_filled_in():
    text = "subtrees: {part: {sequence: []}}\ntree: {use: part(1}"
    for kind in standard_kinds():
        text = after(text, gestures.add, at("subtrees", "part"), "into", kind)
    places, spots = draft_of(text).sketch.outline
    assert [it.kind.name for it in spots[1].children] == list(standard_kinds())
    assert Outline(places, is_sketch=True).drawn(Sheet(), ())["svg"].count('class="node place') == len(places)


def test_an_anchor_is_left_to_the_text():
    text = "tree:\n  sequence:\n    - &a {do: x}\n    - *a\n"
    with pytest.raises(bt.Error, match="anchor"):
        after(text, gestures.delete, FIRST)
    assert after(text, gestures.set_field, FIRST, "do", "y") == text.replace("x", "y")
    assert after(text, gestures.delete, SECOND) == text.replace("    - *a\n", "")


def test_an_extracted_branch_is_given_the_loop_items_that_it_reads():
    text = "tree:\n  for_each: n in [1, 2]\n  child: {do: call(n)}\n"
    seen = []
    tree = bt.loads(
        after(text, gestures.extract, at("tree", "child"), "ring"), {"call": lambda _, n: seen.append(n)}
    )
    agent = tree.spawn()
    while agent.tick() is bt.RUNNING:
        pass
    assert (seen, list(tree.definition.subtrees["ring"].params)) == ([1, 2], ["n"])


def test_renaming_reaches_every_file_and_spares_what_only_looks_alike():
    main = """\
include: part.yaml
blackboard: {@: 1, top_speed: 2}  # speed
shared: {speed: 0}
subtrees:
  own: {params: [speed], tree: {check: speed > 0}}
tree:
  when: "@ > shared.speed and 'speed' != context.speed"
  sequence:
    - {name: speed, do: "speed(speed=@, other=speed())"}
    - set: @ += top_speed; @ = -@
"""
    part = "blackboard:\n  @: 1\ntree: {wait: @}\n"
    draft = draft_of(main.replace("@", "speed"), part=part.replace("@", "speed"))
    names.rename(draft, ("blackboard",), "speed", "pace")
    assert [text.text for text in draft.texts.values()] == [it.replace("@", "pace") for it in (main, part)]


def test_renaming_an_event_or_a_variable_spares_the_names_that_a_listener_gives():
    text = "blackboard: {n: 0}\nevents: {hit: {n: int}}\n"
    text += "tree: {on: hit(n), child: {send: hit(n), finally: {do: hit}}}"
    assert after(text, names.rename, ("blackboard",), "n", "m") == text.replace("{n: 0", "{m: 0")
    assert after(text, names.rename, ("events",), "hit", "ow") == text.replace("hit", "ow", 3)


def test_renaming_a_subtree_or_a_shared_variable():
    text = "shared: {go: 0}\nsubtrees:\n  go: {do: go}\ntree: {when: shared.go, use: go}\n"
    assert after(text, names.rename, ("subtrees",), "go", "run") == (
        text.replace("  go:", "  run:").replace("use: go", "use: run")
    )
    assert after(text, names.rename, ("shared",), "go", "ok") == (
        text.replace("{go:", "{ok:").replace("shared.go", "shared.ok")
    )


def test_a_tree_inside_a_world_file_is_edited_in_place():
    text = "actors:\n  ann:  # first\n    tree: {do: a}\n  bob: {}\n"
    draft = draft_of(text, home=("actors", "ann"))
    gestures.add(draft, at("actors", "ann", "tree"), "around", "invert")
    names.declare(draft, ("blackboard",), "n", "0")
    expected = "    blackboard:\n      n: 0\n    tree:\n      invert: {do: a}"
    assert draft.texts[FILE].text == text.replace("    tree: {do: a}", expected)


def test_typing_is_undone_in_bursts_and_never_past_anothers_change():
    history = History()
    for before, typed in (("", "a"), ("a", "ab")):
        history.record({FILE: before}, {FILE: typed}, is_typed=True)
    history.record({FILE: "ab"}, {FILE: "abc"})
    assert history.undo({FILE: "abc"}) == {FILE: "ab"}
    assert history.undo({FILE: "ab"}) == {FILE: ""}
    history.forget(FILE)
    assert not history.can_redo
