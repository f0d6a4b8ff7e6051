"""On random trees, each member of a crowd does what a single agent does, whatever the host does to them."""

import json
import random
import zlib
from contextlib import suppress

import numpy as np
import pytest

import bt_critters as bt
from bt_critters.compiler.arithmetic import stream_start
from tests.compiler.random_trees import LEAVES, Long, TreeMaker, scripted

MEMBERS = 5


class MishapError(Exception):
    pass


class EventfulMaker(TreeMaker):
    """Its trees also send events, listen for them and clean up."""

    def node(self, depth):
        node, pick = super().node(depth), self.draw.choice
        if self.draw.random() < 0.15:
            node["finally"] = self.leaf()
        if self.draw.random() < 0.15:
            node = {
                "on": "hit(amount)",
                "restart": pick([False, True]),
                "child": {"sequence": [{"set": "n += amount"}, node]},
            }
        return node

    def leaf(self):
        events = [{"send": "hit(a, x, mood)"}, {"wait_for": "hit(n, x, mood)"}]
        return self.draw.choice(events) if self.draw.random() < 0.15 else super().leaf()


def random_tree(seed, depth, **options):
    file = (EventfulMaker if seed % 2 else TreeMaker)(seed, **options).file(depth)
    return json.dumps(file | {"events": {"hit": {"amount": "int", "angle": "float", "how": "text"}}})


def spawn_twins(tree, seed):
    """Agents with the random streams of a crowd's members."""
    agents = [tree.spawn([], seed=seed) for _ in range(MEMBERS)]
    for member, agent in enumerate(agents):
        agent._random_state = stream_start(seed, member)
        agent._first_random = agent._random_state
    return agents


def spawn_crowd(tree, seed):
    return tree.spawn_many(MEMBERS, seed=seed, contexts=[[] for _ in range(MEMBERS)])


def stir(draw, crowd, agents):
    for member, agent in enumerate(agents):
        for name in "abc":
            if draw.random() < 0.4:
                agent.blackboard[name] = crowd.blackboard[name][member] = draw.randrange(4)
        while draw.random() < 0.3:
            fields = {"amount": draw.randrange(4), "angle": draw.random(), "how": "calm"}
            agent.send("hit", **fields)
            crowd.send("hit", member, **fields)


def answer_of(agent, dt=1):
    try:
        return agent.tick(dt)
    except MishapError:
        return -1


def assert_alike(crowd, agents, seed):
    for member, agent in zip(crowd, agents, strict=True):
        ours, theirs = (
            (dict(it.blackboard), it.context, it.now, it.dt, it.is_idle) for it in (member, agent)
        )
        assert ours == theirs, seed


def batched(crowd, ids, number):
    assert (np.diff(ids) > 0).all()
    for member in ids:
        crowd[member].context.append(("call", number))
    return [scripted(number, now) for now in crowd.now(ids).tolist()]


def vectorized_leaves():
    lasting = bt.vectorized(batched)

    @lasting.on_halt
    def stop(crowd, ids):
        for member in ids:
            crowd[member].context.append("halt")

    return {**LEAVES, "plain": bt.vectorized(batched), "long": lasting}


class Lasting(bt.Action):
    """What the vectorized `long` is to one agent."""

    def update(self, agent, number):
        return LEAVES["plain"](agent, number)

    def halt(self, agent):
        agent.context.append("halt")


def mishap(agent, number):
    if zlib.crc32(f"{number} {agent.now} {agent.blackboard.a}".encode()) % 9 == 0:
        raise MishapError


class Clumsy(Long):
    def start(self, agent, number):
        mishap(agent, -number)
        super().start(agent, number)

    def update(self, agent, number):
        mishap(agent, number)
        return super().update(agent, number)

    def halt(self, agent):
        super().halt(agent)
        mishap(agent, self.number + 0.5)


def clumsy(agent, number):
    mishap(agent, number)
    return LEAVES["plain"](agent, number)


@bt.compiled
def chancy(agent, number):
    agent.blackboard.n += number
    luck = agent.random.randrange(4)
    return bt.RUNNING if luck > 1 else luck == agent.blackboard.a % 2


CLUMSY = {**LEAVES, "plain": clumsy, "long": Clumsy}
PAIRINGS = {
    "ordinary": (LEAVES, LEAVES),
    "vectorized": (vectorized_leaves(), {**LEAVES, "long": Lasting}),
    "compiled": ({**vectorized_leaves(), "plain": chancy}, {**LEAVES, "plain": chancy, "long": Lasting}),
    "raising": (CLUMSY, CLUMSY),
}


@pytest.mark.parametrize("pairing", PAIRINGS)
def test_ticks_subsets_halts_and_resets(pairing):
    for seed in range(16):
        ours, theirs = (bt.loads(random_tree(seed, depth=3), leaves) for leaves in PAIRINGS[pairing])
        crowd, agents, draw = spawn_crowd(ours, seed), spawn_twins(theirs, seed), random.Random(seed)
        for _ in range(16):
            stir(draw, crowd, agents)
            chosen, dt = draw.sample(range(MEMBERS), draw.choice([2, MEMBERS])), draw.choice([1, 0.5])
            if verb := draw.choice([None] * 8 + ["halt", "reset"]):
                for thing, arguments in ((crowd, [chosen]), *((agents[member], []) for member in chosen)):
                    with suppress(MishapError):
                        getattr(thing, verb)(*arguments)
            else:
                with suppress(MishapError):
                    crowd.tick(dt, ids=chosen)
                assert crowd.statuses[chosen].tolist() == [
                    answer_of(agents[member], dt) for member in chosen
                ], seed
            assert_alike(crowd, agents, seed)


@pytest.mark.parametrize("pairing", ["ordinary", "vectorized"])
def test_snapshots_reloads_and_traces(pairing):
    for seed in range(10):
        texts = [random_tree(seed, depth=3, leaves=("plain", "long"))]
        texts.append(edited(texts[0], random.Random(seed)))
        ours, theirs = (bt.loads(texts[0], leaves) for leaves in PAIRINGS[pairing])
        crowd, agents, draw = spawn_crowd(ours, seed), spawn_twins(theirs, seed), random.Random(seed)
        for tick in range(16):
            if tick == 3:
                saved, contexts = json.loads(json.dumps(crowd.snapshot())), [list(it.context) for it in crowd]
                crowd = ours.restore(saved, contexts=contexts)
                assert crowd.snapshot() == saved
            if tick == 5:
                traces = crowd[2].trace(), agents[2].trace()
            if tick in (8, 13):
                for tree in (ours, theirs):
                    tree.reload(text=texts[tick == 8])
            if tick == 11:
                for trace in traces:
                    trace.stop()
            stir(draw, crowd, agents)
            assert crowd.tick().tolist() == [agent.tick() for agent in agents], seed
            assert_alike(crowd, agents, seed)
            if 5 <= tick < 11:
                assert crowd[2].explain() == agents[2].explain(), seed


def upset(crowd, draw):
    """Remove a member, add one, or move a variable to a column of another type and stride."""
    luck = draw.random()
    if luck < 0.03 and len(crowd):
        crowd.remove(draw.choice(crowd.ids.tolist()))
    elif luck < 0.06 and len(crowd.alive) < crowd.capacity:
        crowd.add(1, dict.fromkeys("abc", 0), contexts=[[]])
    elif luck < 0.1:
        name, held = draw.choice("abc"), np.zeros(2 * crowd.capacity, draw.choice(["i1", "u2", "i8"]))
        column = held[:: draw.choice([2, -2])]
        column[: len(crowd.alive)] = crowd.blackboard[name]
        crowd.bind({name: column})


def compare_under_upsets(seed, pairing):
    """Those that stay must do as if nothing had happened. Gives how many of their ticks were compared."""
    draw, (leaves, for_agents) = random.Random(seed), PAIRINGS[pairing]

    def one(member, number):
        upset(member.crowd, draw)
        return leaves["plain"](member, number)

    def many(crowd, ids, number):
        answers = batched(crowd, ids, number)
        upset(crowd, draw)
        return answers

    plain = one if pairing == "ordinary" else bt.vectorized(many)
    text = random_tree(seed, depth=3, leaves=("plain", "long"))
    agents, compared = spawn_twins(bt.loads(text, for_agents), seed), 0
    crowd = bt.loads(text, {**leaves, "plain": plain}).spawn_many(
        MEMBERS, seed=seed, contexts=[[] for _ in agents], capacity=MEMBERS + 3
    )
    members = list(crowd)
    members[seed % MEMBERS].trace()
    for _ in range(16):
        for member, agent in zip(members, agents, strict=True):
            if member.alive:
                agent.blackboard.a = member.blackboard.a = draw.randrange(4)
        statuses = crowd.tick()
        for member, agent in zip(members, agents, strict=True):
            if member.alive:
                assert statuses[member.id] == agent.tick(), seed
                assert_alike([member], [agent], seed)
                compared += 1
    return compared


@pytest.mark.parametrize("pairing", ["ordinary", "vectorized"])
def test_leaves_that_remove_add_and_bind_in_the_middle_of_a_tick(pairing):
    assert sum(compare_under_upsets(seed, pairing) for seed in range(8)) > 300


def edited(text, draw):
    """The tree with its lists of children shuffled or added to, and with one more variable."""

    def edit(node):
        for key in ("sequence", "selector", "reactive_selector", "reactive_sequence", "ordered_sequence"):
            if key in node and draw.random() < 0.6:
                node[key].insert(0, draw.choice([{"check": "a < 3"}, {"wait": 1}]))
                draw.shuffle(node[key])
        return node

    file = json.loads(text, object_hook=edit)
    return json.dumps({**file, "blackboard": {"extra": "new", **file["blackboard"]}})
