"""Random trees under random edits. Each leaf has a word of its own, by which its state can be followed."""

import json
import random
import re
import zlib

import pytest

import bt_critters as bt

LISTS = ["sequence"] * 3 + ["selector", "reactive_selector", "reactive_sequence", "parallel", "round_robin"]
LISTS += ["ordered_sequence", "random_sequence"]
DECORATORS = {
    **dict.fromkeys(["timeout", "delay", "cooldown", "every"], (2, 5, 9)),
    **dict.fromkeys(["repeat", "retry"], (2, 3, "forever", "a")),
    **dict.fromkeys(["while", "when", "if"], ("a < 3", "a > 0")),
    **dict.fromkeys(["invert", "once", "force_success", "holding", "holding again", "use"], (None,)),
    "for_each": ("i in range(a)",),
}


class Work(bt.Action):
    def start(self, agent, word):
        self.word, self.left = word, zlib.crc32(word.encode()) % 7
        agent.context.append(("start", word))

    def update(self, agent, word):
        assert word == self.word
        self.left -= 1
        return bt.RUNNING if self.left >= 0 else zlib.crc32(word.encode()) % 5 > 0

    def halt(self, agent):
        agent.context.append(("halt", self.word))

    def finish(self, agent, status):
        agent.context.append(("end", self.word))


def note(agent, what, word):
    agent.context.append((what, word))


LEAVES = {"work": Work, "note": note}


class Editor:
    """A node is `[kind, setting, children]`."""

    def __init__(self, seed):
        self.draw, self.words = random.Random(seed), 0
        self.top = ["top", None, [self.node(3)]]

    def word(self):
        self.words += 1
        return f"w{self.words}"

    def node(self, depth):
        if depth == 0 or self.draw.random() < 0.1:
            return [self.draw.choice(["work"] * 4 + ["note"]), self.word(), []]
        if self.draw.random() < 0.5:
            return self.wrapped(self.node(depth - 1))
        return [self.draw.choice(LISTS), None, [self.node(depth - 1) for _ in range(self.draw.randint(2, 3))]]

    def wrapped(self, child):
        kind = self.draw.choice([*DECORATORS])
        if kind.startswith("holding"):
            return ["holding", (self.word(), self.draw.choice([0, 0, 2])), [child]]
        return [kind, self.draw.choice(DECORATORS[kind]), [child]]

    def places(self, parent):
        for position, child in enumerate(parent[2]):
            yield parent[2], position
            yield from self.places(child)

    def edit(self):
        siblings, at = self.draw.choice([*self.places(self.top)])
        node, how = siblings[at], self.draw.randrange(8)
        if how == 0:
            siblings[at] = self.wrapped(node)
        elif how == 1 and node[2]:
            siblings[at] = self.draw.choice(node[2])
        elif how == 2:
            siblings[at] = self.node(1)
        elif how == 3 and node[0] in LISTS:
            node[2].insert(self.draw.randint(0, len(node[2])), self.node(1))
            self.draw.choice([self.draw.shuffle, len])(node[2])
        elif how == 4 and node[0] in LISTS:
            node[0] = self.draw.choice(LISTS)
        elif how == 5 and node[0] in DECORATORS and node[0] != "holding":
            node[1] = self.draw.choice(DECORATORS[node[0]])
        elif how >= 6 and len(siblings) > 1:
            del siblings[at]
            lists = [it[i][2] for it, i in self.places(self.top) if it[i][0] in LISTS]
            if how == 6:
                (target := self.draw.choice(lists)).insert(self.draw.randint(0, len(target)), node)
        else:
            self.edit()

    def text(self):
        subtrees = {}

        def written(node):
            kind, setting, children = node
            below = [written(child) for child in children]
            if kind in LISTS:
                return {kind: below}
            match kind:
                case "work":
                    return {"do": f"work('{setting}')"}
                case "note":
                    return {"do": f"note('did', '{setting}')"}
                case "holding":
                    word, time = setting
                    release = [{"wait": time}] * bool(time) + [{"do": f"note('release', '{word}')"}]
                    steps = [{"do": f"note('claim', '{word}')"}, *below]
                    return {"sequence": steps, "finally": {"sequence": release}}
                case "when":
                    return {"when": setting, "sequence": below}
                case "if":
                    return {"if": setting, "then": below[0]}
                case "use":
                    subtrees[name := f"part{len(subtrees)}"] = below[0]
                    return {"use": name}
            return {kind: below[0]} if setting is None else {kind: setting, "child": below[0]}

        tree = written(self.top[2][0])
        return json.dumps({"blackboard": {"a": 2}, "subtrees": subtrees, "tree": tree})


def open_words(log, opening, closings):
    """Fails if anything is begun twice without an end between."""
    found = set()
    for what, word in log:
        if what == opening:
            assert word not in found
            found.add(word)
        elif what in closings:
            # A branch that is moved into the middle of another gives back what it has not claimed.
            assert word in found or what == "release"
            found.discard(word)
    return found


def working(log):
    return open_words(log, "start", ("halt", "end"))


def play(agent, draw, ticks):
    for _ in range(ticks):
        if draw.random() < 0.2:
            agent.blackboard.a = draw.randrange(4)
        if agent.tick() is not bt.RUNNING:
            assert not working(agent.context)
            assert not open_words(agent.context, "claim", ("release",))


def words_with_state(agent):
    """For each node that holds any state of a run or a timer, the words under it."""
    for key in agent.snapshot()["state"]:
        place, _, role = key.partition(" ")
        if role in ("action", "deadline", "ready", "result", "due", "left", "done", "owed"):
            under = [it for it in agent.tree.plan.places if agent.tree.plan.places[int(place)] in it.lineage]
            if words := set(re.findall(r"w\d+", " ".join(it.node.heading for it in under))):
                yield words


def edited_run(seed, counts):
    editor, draw = Editor(seed), random.Random(seed)
    agent = (tree := bt.loads(text := editor.text(), LEAVES)).spawn(log := [], seed=seed)
    for _ in range(3):
        play(agent, draw, draw.randint(1, 6))
        try:
            saved = json.loads(json.dumps(agent.snapshot()))
        except bt.Error as error:
            assert "which a reload removed" in str(error)  # noqa: PT017
            saved = None
        if saved and draw.random() < 0.2:
            assert not tree.reload(text=text)
            assert agent.snapshot()["state"] == saved["state"]
        before, known, length = working(log), set(re.findall(r"w\d+", text)), len(log)
        for _ in range(draw.randint(1, 2)):
            editor.edit()
        report = tree.reload(text=(text := editor.text()))
        halted = before - working(log)
        assert {f"do: work('{word}')" for word in halted} <= set(report.restarted)
        counts["kept"] += len(before - halted)
        counts["halted"] += len(halted)
        if saved:
            twin, loaded = bt.loads(text, LEAVES).migrate(saved, log[:])
            assert all(words & known for words in words_with_state(twin))
            if not any(name.startswith("finally") for name in loaded.dropped) and len(log) == length:
                counts["compared"] += compare(agent, twin, report, loaded)
    play(agent, draw, 12)
    agent.halt()
    while not agent.is_idle:
        agent.tick()
    assert not working(log)
    assert not open_words(log, "claim", ("release",))


def compare(agent, twin, report, loaded):
    """A save that is loaded into the edited tree is the agent that was reloaded."""
    try:
        reloaded = agent.snapshot()
    except bt.Error:
        return False
    assert (twin.snapshot()["state"], loaded) == (reloaded["state"], report)
    return True


@pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")
def test_no_state_reaches_a_node_that_does_something_else_and_nothing_leaks():
    counts = dict.fromkeys(["kept", "halted", "compared"], 0)
    for seed in range(40):
        edited_run(seed, counts)
    assert counts["kept"] > counts["halted"] > 10
    assert counts["compared"] > 60


def on_a_crowd(seed):
    """A member does as an agent does, through reloads and through saves."""
    editor, draw = Editor(seed), random.Random(seed)
    tree = bt.loads(editor.text(), LEAVES)
    agent, crowd = tree.spawn([], seed=seed), tree.spawn_many(1, context=[], seed=seed)
    for _ in range(3):
        for _ in range(draw.randint(1, 6)):
            assert (crowd.tick()[0], crowd.context) == (agent.tick(), agent.context)
            assert (crowd[0].is_idle, crowd[0].now) == (agent.is_idle, agent.now)
        editor.edit()
        if draw.random() < 0.7 or crowd.rows.partings:
            tree.reload(text=editor.text())
        else:
            tree = bt.loads(editor.text(), LEAVES)
            agent, report = tree.migrate(agent.snapshot(), agent.context)
            crowd, crowds_report = tree.migrate(crowd.snapshot(), crowd.context)
            assert crowds_report == report
        if draw.random() < 0.2:
            agent.halt()
            crowd.halt()
    for _ in range(6):
        assert (crowd.tick()[0], crowd.context) == (agent.tick(), agent.context)
    return len(agent.context)


@pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")
def test_a_member_goes_through_random_edits_as_an_agent_does():
    assert sum(map(on_a_crowd, range(4))) > 30
