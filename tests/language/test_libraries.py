"""One subtree of a file, loaded as a tree by itself."""

import pytest

import bt_critters as bt

LIBRARY = """
blackboard: {distance: 2.5}
subtrees:
  strike:
    params: [move, windup, {reach: 3}]
    tree: {when: distance < reach, sequence: [{wait: windup}, {do: swing(move)}]}
  approach: {params: [distance], tree: {do: walk(distance)}}
  carefully: {params: [work], tree: {use: work, finally: {do: tidy}}}
  twice: {params: [job], tree: {sequence: [{use: carefully(job)}, {use: carefully(job)}]}}
  aimed: {params: [shot], tree: {use: "shot(1, spin=2)"}}
"""


def calls_of(main, ticks=1, **blackboard):
    calls = []
    leaves = {
        name: lambda agent, *passed, name=name, **named: calls.append((name, *passed, *named.items()))
        for name in bt.loads(LIBRARY, main=main).plan.leaves
    }
    agent = bt.loads(LIBRARY, leaves, main=main).spawn(blackboard=blackboard)
    for _ in range(ticks):
        agent.tick()
    return calls


@pytest.mark.parametrize(
    ("main", "calls"),
    [
        ("strike('jab', 0)", [("swing", "jab")]),
        ("strike('jab', 0, reach=1)", []),
        ("strike(windup=0)", [("swing", 0)]),
        ("approach", [("walk", 2.5)]),
        ("carefully", [("work",), ("tidy",)]),
        ("carefully(dig(3))", [("dig", 3), ("tidy",)]),
        ("carefully(approach(1))", [("walk", 1), ("tidy",)]),
        ("twice", [("job",), ("tidy",)] * 2),
        ("aimed", [("shot", 1, ("spin", 2))]),
    ],
)
def test_arguments_are_given_or_stood_in_for(main, calls):
    assert calls_of(main) == calls


def test_a_missing_value_is_a_variable():
    assert calls_of("strike", 2, move="jab", windup=2) == []
    assert calls_of("strike", 3, move="jab", windup=2) == [("swing", "jab")]


@pytest.mark.parametrize(
    ("main", "told"),
    [("strik", "did you mean `strike`"), ("strike(windpu=1)", "`windup`"), ("1 + 1", "not a name or a call")],
)
def test_mistakes_in_the_call_are_named(main, told):
    with pytest.raises(bt.FileError, match=told):
        bt.loads(LIBRARY, main=main)


def test_a_reload_keeps_the_choice(tmp_path):
    (path := tmp_path / "moves.yaml").write_text(LIBRARY)
    tree = bt.load(path, main="approach(1)")
    path.write_text(LIBRARY.replace("walk", "run"))
    tree.reload()
    assert list(tree.plan.leaves) == ["run"]
