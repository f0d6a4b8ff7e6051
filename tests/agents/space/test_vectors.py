import math

import pytest

import bt_critters as bt

BOARD = """
blackboard:
  pos: {type: vec2, default: [3, 4]}
  up: {type: vec3, default: [0, 0, 2]}
  zero: {type: vec2}
  numbers: [3, 1, 2]
  target: {type: agent}
"""


def value_of(expression, of_type, **options):
    tree = bt.loads(f"{BOARD}  out: {{type: {of_type}}}\ntree: {{set: 'out = {expression}'}}", **options)
    agent = tree.spawn()
    agent.tick()
    return agent.blackboard.out


VALUES = [
    ("pos + vec2(1, 1) - [0, 2]", "vec2", (4, 3)),
    ("-pos * 2 / 4 + 0.5 * pos", "vec2", (0, 0)),
    ("pos.x + pos[1] + up.z + (pos * 2).y", "float", 17),
    ("length(pos)", "float", 5),
    ("length(pos) <= 5 and length(pos) >= 5 and not (length(pos) < 5 or length(pos) > 5)", "bool", True),
    ("length(vec2(1, 1)) <= sqrt(2) and not length(vec2(1, 1)) < sqrt(2)", "bool", True),
    ("distance(pos, [0, 0])", "float", 5),
    ("normalized(pos)", "vec2", (0.6, 0.8)),
    ("normalized(zero)", "vec2", (0, 0)),
    ("normalized(up)", "vec3", (0, 0, 1)),
    ("dot(pos, vec2(2, -1))", "float", 2),
    ("angle_between(vec2(1, 0), vec2(0, -3))", "float", math.pi / 2),
    ("angle_between(up, -up)", "float", math.pi),
    ("angle_between(zero, -pos)", "float", 0),
    ("offset(pos, zero)", "vec2", (-3, -4)),
    ("towards(zero, pos, 2.5)", "vec2", (1.5, 2)),
    ("towards(zero, pos, 9)", "vec2", (3, 4)),
    ("towards(pos, pos, 1)", "vec2", (3, 4)),
    ("pos if pos == [3, 4] and pos != zero else zero", "vec2", (3, 4)),
    ("sum(pos * n for n in numbers if n > 1)", "vec2", (15, 20)),
    ("sum(pos for n in numbers if n > 9)", "vec2", (0, 0)),
    ("mean(p for p in [pos, zero])", "vec2", (1.5, 2)),
    ("mean(numbers)", "float", 2),
    ("sum(a * b for a in numbers for b in numbers if a < b)", "int", 11),
    ("sum(count(b for b in numbers if b < a) for a in numbers)", "int", 3),
    ("count(n > 9 for n in numbers)", "int", 3),
    ("min(-n for n in numbers) * max([n for n in numbers])", "int", -9),
    ("max((n for n in numbers if n > 9), default=-1)", "int", -1),
    ("any(1 / (n - 2) > 0 for n in numbers)", "bool", True),
    ("all(n > 1 for n in numbers)", "bool", False),
    ("target == null and target is null and not target and self != null", "bool", True),
]


@pytest.mark.parametrize(("expression", "of_type", "expected"), VALUES)
def test_values(expression, of_type, expected):
    assert value_of(expression, of_type) == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("pos + 1", "no `\\+` between a vec2 and an int"),
        ("pos * pos", "or use dot"),
        ("pos + up", "a vec3 where a vec2 is needed"),
        ("pos.z", "a vec2 has no `z`"),
        ("pos.length", "write length"),
        ("pos < zero", "no order"),
        ("1 if pos else 0", "neither true nor false"),
        ("distance(pos)", "write distance\\(from, to\\)"),
        ("target.nmbers", "did you mean `numbers`"),
        ("max(p for p in [pos])", "use `pick`"),
        ("[n for n in numbers]", "put it inside one of sum"),
        ("sum(1 for a, b in numbers)", "one plain name"),
        ("sum(1 " + "for n in numbers " * 5 + ")", "limit of 4"),
    ],
)
def test_mistakes_are_refused_on_loading(expression, message):
    with pytest.raises(bt.FileError, match=message):
        value_of(expression, "object", leaves={})


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("pos / zero.x", "division by zero"),
        ("mean(n for n in numbers if n > 9)", "no items to take the mean of"),
        ("target.pos", "`target` is null, so it has no `pos`"),
        ("count(near(1))", "needs a space"),
    ],
)
def test_faults_have_their_line(expression, message):
    with pytest.raises(bt.TickError, match=f"(?s):9:.*{message}"):
        value_of(expression, "object")


def test_the_hosts_own_words_win():
    leaves = {"length": lambda agent, of: 7, "count": lambda agent: 1, "near": lambda agent, reach: [10, 20]}
    assert value_of("length(pos) + count() + sum(n for n in near(1))", "int", leaves=leaves) == 38
    assert value_of("distance(pos, pos)", "int", functions={"distance": lambda a, b: 3}) == 3
    unbound = bt.loads("tree: {check: 'near(1) and distance(1, 2) < count()'}")
    assert unbound.plan.leaves.keys() == {"near", "distance", "count"}


def test_a_vector_is_copied_as_it_is_written():
    agent = bt.loads(BOARD + "tree: {set: zero = pos; pos.x += 1; pos.y = 0}").spawn()
    agent.blackboard.pos = mine = [1, 2]
    mine[0] = 9
    agent.tick()
    assert (agent.blackboard.zero, agent.blackboard.pos) == ((1, 2), (2, 0))
    assert 2 * agent.blackboard.zero - (1, 1) + agent.blackboard.pos == bt.vec2(3, 3)
    assert repr(sum([bt.vec2(1, 2), bt.vec2(x=0, y=1)])) == repr(bt.vec2(1, 3)) == "vec2(1.0, 3.0)"
    for wrong in ([1, 2, 3], "12", None, {1, 2}, ["1", 2]):
        with pytest.raises(bt.Error, match="is not a vec2"):
            agent.blackboard.pos = wrong


def test_a_tree_is_written_back():
    tree = bt.loads(
        BOARD + "  route: {type: 'list[vec2]', default: [[1, 2]]}\n"
        "tree: {pick: pos in route, where: pos.x > 0, by: -length(pos)}"
    )
    assert bt.loads(tree.to_yaml()).definition == tree.definition


def test_critters_refuse_by_name():
    with pytest.raises(bt.FileError, match="a critter cannot use `vec2`"):
        bt.loads("critter: {species: x}\ntree: {check: 'vec2(1, 2).x > 0'}")
