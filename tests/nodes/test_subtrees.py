import pytest

import bt_critters as bt
from tests.compiler.stage import ticks

PARTS = """
blackboard: {n: 0, job: 3}
subtrees:
  twice: {params: [work], tree: {repeat: 2, child: {use: work}}}
  four_times: {params: {work: bump}, tree: {use: twice(twice(work))}}
  with_ten: {params: [work], tree: {use: work(10)}}
  bump: {params: {by: 1}, tree: {set: n += by}}
  count:
    locals: {tries: 0, mood: {enum: [calm, cross]}}
    tree: {repeat: 3, child: {set: tries += 1; n += tries}}
  omega: {params: [f], tree: {use: f(f)}}
"""


def both(text):
    tree = bt.loads(text)
    assert bt.loads(tree.to_yaml()).definition == tree.definition
    return tree.spawn(), tree.spawn_many(1)[0]


@pytest.mark.parametrize(
    ("call", "count", "n"),
    [
        ("twice(bump)", 2, 2),
        ("twice(bump(job * 2))", 2, 12),
        ("twice(work=twice(bump(job)))", 4, 12),
        ("four_times", 4, 4),
        ("four_times(bump(by=5))", 4, 20),
        ("with_ten(bump)", 1, 10),
        ("twice(count)", 6, 12),
    ],
)
def test_a_subtree_may_be_an_argument_and_locals_are_fresh_for_each_run(call, count, n):
    for agent in both(f"{PARTS}tree: {{use: '{call}'}}"):
        assert (ticks(agent, count), agent.blackboard.n) == ("R" * (count - 1) + "S", n)


def test_each_use_has_locals_of_its_own():
    for agent in both(f"{PARTS}tree: {{parallel: [{{use: count}}, {{use: count}}]}}"):
        assert (ticks(agent, 3), agent.blackboard.n) == ("RRS", 12)


def test_a_local_list_is_not_shared_between_runs():
    part = "{locals: {seen: [0]}, tree: {set: 'seen[0] += 1; n = seen[0]'}}"
    agent = bt.loads(f"blackboard: {{n: 0}}\nsubtrees: {{part: {part}}}\ntree: {{use: part}}").spawn()
    assert (ticks(agent, 2), agent.blackboard.n) == ("SS", 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("twice(bmup)", "`bmup` is passed for `work`, but is not a subtree(.|\n)*did you mean `bump`"),
        ("with_ten(bump(2))", "given arguments both here and where it is passed"),
        ("omega(omega)", "limit"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(bt.FileError, match=message):
        bt.loads(f"{PARTS}tree: {{use: '{call}'}}")


def test_cooldowns_with_one_key_share_a_timer():
    slam = "{cooldown: 3, key: slam, child: {set: n += 1}}"
    for agent in both(f"blackboard: {{n: 0}}\ntree: {{if: now < 2, then: {slam}, else: {slam}}}"):
        assert ticks(agent, 5) == "SFFSF"
