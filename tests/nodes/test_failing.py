"""`fail_on`, and `retry` with `backoff`."""

import pytest

import bt_critters as bt
from tests.compiler.stage import action, ticks


def broken(agent):
    raise ConnectionResetError("line down")


def spawn(tree, trace=False):
    leaves = {"broken": broken, "work": action("work"), "tidy": action("tidy", "RS"), "tried": tried}
    tree = bt.loads(f"blackboard: {{n: 0}}\ntree: {tree}", leaves)
    assert bt.loads(tree.to_yaml()).definition == tree.definition
    return tree.spawn([], seed=1, trace=trace)


def tried(agent):
    agent.context.append(agent.now)
    return False


@pytest.mark.parametrize("trace", [False, True])
@pytest.mark.parametrize("raiser", ["{do: broken}", "{set: n = broken()}", "{check: now > 0 and broken()}"])
@pytest.mark.parametrize(
    "names", ["ConnectionResetError", "[KeyError, OSError]", "[builtins.ConnectionError]"]
)
def test_it_halts_what_is_under_it_and_fails(raiser, names, trace):
    agent = spawn(f"{{parallel: [{{do: work, finally: {{do: tidy}}}}, {raiser}], fail_on: {names}}}", trace)
    assert ticks(agent) == "R"
    assert not trace or "caught ConnectionResetError('line down') from" in agent.explain()
    assert (ticks(agent), agent.context.count("halt work"), agent.context[-1]) == ("F", 1, "finish tidy")


def test_the_nearest_one_that_names_it_catches_it_and_the_tick_goes_on():
    inner = "{force_success: {do: broken, fail_on: KeyError}}"
    agent = spawn(f"{{selector: [{{sequence: [{inner}], fail_on: OSError}}, {{set: n += 1}}]}}")
    assert (ticks(agent, 2), agent.blackboard.n) == ("SS", 2)


def test_other_exceptions_and_the_tree_s_own_faults_still_reach_the_host():
    with pytest.raises(ConnectionResetError, match="raised by `do: broken`"):
        spawn("{do: broken, fail_on: KeyError}").tick()
    with pytest.raises(bt.TickError, match="division by zero"):
        spawn("{set: n = 1 // n, fail_on: Exception}").tick()


def test_it_covers_a_clean_up_under_it_whoever_runs_that():
    agent = spawn("{timeout: 1, child: {sequence: [{do: work, finally: {do: broken}}], fail_on: OSError}}")
    assert (ticks(agent, 2), agent.is_idle) == ("RF", True)


def test_a_crowd_refuses_it_and_check_finds_a_misspelt_name():
    with pytest.raises(bt.FileError, match="`fail_on` cannot be used in a crowd"):
        spawn("{do: broken, fail_on: OSError}").tree.spawn_many(1)
    findings = bt.check(spawn("{do: broken, fail_on: ConectionError}").tree)
    assert "did you mean `ConnectionError`?" in [finding.fix for finding in findings]


@pytest.mark.parametrize("sort", ["agent", "member"])
def test_backoff_pauses_longer_each_time_and_starts_afresh_with_each_run(sort):
    agent = spawn("{retry: 5, backoff: {first: 2, factor: 2, longest: 5}, child: {do: tried}}")
    agent = agent if sort == "agent" else agent.tree.spawn_many(1, context=[])[0]
    assert ticks(agent, 20) == "R" * 16 + "FRRR"
    assert agent.context == [1, 3, 7, 12, 17, 18, 20]


def test_jitter_varies_each_pause_within_its_share():
    agent = spawn("{retry: forever, backoff: {first: 100, factor: 1, jitter: 0.2}, child: {do: tried}}")
    ticks(agent, 3000)
    pauses = {later - earlier for earlier, later in zip(agent.context, agent.context[1:], strict=False)}
    assert len(pauses) > 10
    assert 80 <= min(pauses) < 100 < max(pauses) <= 120


@pytest.mark.parametrize(
    ("backoff", "message"),
    [
        ("0.25", "write it as `{first: 0.25}`"),
        ("{frist: 1}", "did you mean `first`"),
        ("{first: soon}", "plain number"),
        ("3", "mapping"),
        ("{jitter: 2}", "grow"),
    ],
)
def test_mistakes_in_it_have_a_line(backoff, message):
    with pytest.raises(bt.FileError, match=f"<text>:2:(.|\n)*{message}"):
        spawn(f"{{retry: 3, backoff: {backoff}, child: success}}")
