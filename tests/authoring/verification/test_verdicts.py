# A table is easier to read with one case on each line.
# ruff: noqa: E501

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import bt_critters as bt
from bt_critters.authoring.verification.verifier import verify
from bt_critters.base.files import shipped
from tests.authoring.verification.exhaustive import compare

BOSS = Path(__file__).parents[3] / "examples" / "boss_fight"
X, N = "blackboard: {x: 0.0, y: 0.0}\n", "blackboard: {n: 0, m: 0}\n"
EVENTS = "blackboard: {n: 0}\nevents: {hit: {amount: int}}\n"

TRUE = {
    "a counter with no end": (N + "tree: {set: n += 2; m += 1}", "", "n == 2 * m"),
    "a sum of floats": (X + "tree: {set: 'y = min(1, y + x * 0.1)'}", "inputs: {x: [0, 5]}", "0 <= y <= 1"),
    "a whole float": (X + "tree: {when: y < 1000, set: y += 10}", "", "y <= 1009"),
    "the clock": (X + "tree: {set: y = now}", "", "y >= 1"),
    "an enum": ("blackboard: {e: {enum: [a, b]}}\ntree: success", "", "e == 'a' or e == 'b'"),
    "an enum from a query": ("blackboard: {e: {enum: [a, b]}}\ntree: {set: e = q()}", "", "e in ['a', 'b']"),
    "a steady query": ("tree: {name: S, sequence: [{check: q()}, {check: not q()}]}", "inputs: [q]", "failed('S')"),
    "null": ("blackboard: {t: null}\ntree: {name: C, when: t != null, do: go}", "", "t != null or not running('C')"),
    "any number of events": (EVENTS + "tree: {on: hit(amount), child: {set: n += amount}}", "inputs: {hit.amount: [1, 99]}", "n >= 0"),
    "an event that is never sent": (EVENTS + "tree: {wait_for: hit(n)}", "inputs: {hit: []}", "n == 0"),
    "a clean-up": (N + "tree: {when: m > 0, name: A, sequence: [{set: n = 1}, {do: go}], finally: {set: n = 0}}", "", "n == 0 or running('A')"),
    "an exception that is caught": (N + "tree: {fail_on: [OSError], do: go, finally: {set: n = 0}}", "", "n == 0"),
    "many passes": (N + "tree: {rules: [{when: n < 500, set: n += 1}]}", "", "n <= 500"),
    "a critter": ("critter: {species: s}\ntree: {rules: [{when: energy > 500, do: bud}, {do: eat}]}", "", "not (succeeded('do: bud') and succeeded('do: eat'))"),
}  # fmt: skip


@pytest.mark.parametrize(("tree", "host", "condition"), TRUE.values(), ids=TRUE)
def test_a_true_promise_is_proved(verdict, tree, host, condition):
    assert verdict(tree, host, always=condition).verdict == "proved"


def test_verdicts_equal_those_of_an_exhaustive_search(tmp_path):
    total = sum(
        (compare(seed, tmp_path, findings=seed == 0) for seed in (0, 3, 4, 5, 6, 7, 8, 11)), Counter()
    )
    assert (total["trees"], total["unknown"], total["longer than need be"]) == (8, 0, 0)
    assert min(total["proved"], total["broken"]) >= 6


def test_within_counts_the_first_tick(verdict):
    tree, promise = "tree: {name: W, wait: 12}", {"whenever": "true", "then": "succeeded('W')"}
    assert verdict(tree, within=13, **promise).verdict == "proved"
    assert verdict(tree, within=12, **promise).ticks == 12
    assert verdict(tree, within="'12'", **promise).ticks == 12


def test_possibly_is_proved_by_a_run_and_broken_by_a_proof(verdict, cli, tmp_path):
    tree = N + "tree: {set: n = (n + 2) % 10}"
    assert verdict(tree, possibly="n == 8").story[-1] == "Tick 4: n becomes 8."
    assert verdict(tree, possibly="n == 7").verdict == "broken"
    assert cli("verify", tmp_path / "tree.scenario.yaml", "-o", tmp_path / "found.scenario.yaml").code == 1
    assert "`n == 7` has still not come true" in cli("test", tmp_path / "found.scenario.yaml").err


def test_a_long_wait_is_leapt_over(verdict):
    tree = "tree: {sequence: [{wait: 60}, {name: Late, do: go}]}"
    assert verdict(tree, "dt: 0.02", possibly="failed('Late')").ticks >= 3_001


def test_a_long_count_is_followed_to_its_end(verdict):
    tree = N + "tree: {selector: [{when: m == 77, set: n += 2}, {set: n = 0}]}"
    found = verdict(tree, never="n >= 120")
    assert (found.ticks, found.reason) == (60, "So on tick 60, `n >= 120` is true.")


def test_the_time_limit_gives_unknown_and_progress_can_stop_it(files):
    path, news = files(N + "tree: {set: n += 1}", "promises: [{never: n == 1000000000}]"), []
    [promise] = verify(path, seconds=0.3, findings=False, progress=news.append).promises
    assert (promise.verdict, news[-1].stage) == ("unknown", "promises")
    assert "the time ran out" in promise.reason
    with pytest.raises(ZeroDivisionError):
        verify(path, progress=lambda _: 1 / 0)


@pytest.mark.parametrize("name", ["boss", "drone", "fetch", "guard", "sentry", "villager"])
def test_each_shipped_tree_keeps_its_promises(name):
    report = verify(shipped("trees") / f"{name}.scenario.yaml", seconds=600, findings=False)
    assert len(report.promises) >= 2
    assert report.is_proved, str(report)


def test_the_three_mistakes_of_the_boss_are_found_and_mended(cli, tmp_path):
    code, out, _ = cli(
        "verify",
        BOSS / "boss.yaml",
        "--json",
        "--time-limit",
        600,
        "-o",
        found := tmp_path / "found.scenario.yaml",
    )
    report = json.loads(out)
    assert (code, [(it["verdict"], it["ticks"]) for it in report["promises"]]) == (1, [("broken", 1)])
    assert [(it["kind"], it["line"]) for it in report["findings"]] == [("flips", 43), ("never-finishes", 61)]
    code, _, err = cli("test", found)
    assert code == 1
    assert "the promise `Is invulnerable only behind its shield` is broken" in err
    assert verify(BOSS / "mended.yaml", seconds=600, findings=False).is_proved


def test_a_story_tells_of_events_halts_and_writes(verdict):
    tree = """
    events: {hit: {amount: int}}
    blackboard: {busy: false}
    tree:
      reactive_selector:
        - {name: Flinch, on: hit(amount), child: {check: amount == 5}}
        - {name: Work, sequence: [{set: busy = true}, {wait: 3}, {set: busy = false}]}
    """
    assert verdict(tree, never="busy and not running('Work')").story == (
        "Tick 1: Work starts, `wait: 3` starts, busy becomes true.",
        "Tick 2: The host sends hit(amount=5). Work is halted, Flinch succeeds.",
    )


def test_only_verifying_needs_z3(files):
    path = files(
        N + "tree: {set: n += 1}", "promises: [{never: n > 2}]\nscenarios: [{name: S, steps: [{ticks: 5}]}]"
    )
    script = f"""if True:
        import sys
        sys.modules["z3"] = None
        from bt_critters.cli.app import main
        for command in ("test", "verify"):
            try:
                main([command, {str(path)!r}])
            except SystemExit as stop:
                print(stop.code, file=sys.stderr)
    """
    tested, verified, _ = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stderr.split("\n1\n")
    assert "at time 3, the promise `never n > 2` is broken" in tested
    assert verified == "verifying needs Z3; install it with `pip install 'bt-critters[verify]'`"


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("promises: [{never: nn > 1}]", "2:20: unknown variable `nn`"),
        ("promises: [{never: running('Wrok')}]", "2:28: the tree has no node `Wrok`"),
        ("promises: [{never: running(Work)}]", "`running` takes one node"),
        ("promises: [{never: go()}]", "there is no leaf named `go`"),
        ("promises: [{never: random() > 1}]", "cannot depend on chance"),
        ("promises: [{whenever: n > 1}]", "`whenever` with `then`"),
        ("promises: [{never: n > 1, within: 2}]", "`whenever` with `then`"),
        ("promises: []\ninputs: {nn: [0, 1]}", "3:10: the tree has no variable, query or event `nn`"),
        ("promises: []\ninputs: {n: [5, 1]}", "this gives `n` no value"),
        ("promises: []\ninputs: {n: [0, 1.5]}", "`n` cannot hold this"),
        ("promises: []\ninputs: {n: 3}", "give each a range"),
        ("promises: []\ninputs: {hit: [1, 2]}", "`hit` is an event"),
        (
            "scenarios: [{name: S, steps: [{send: hit, expect: {status: success}}]}]",
            "needs a value for `amount`",
        ),
    ],
)
def test_a_faulty_file_gets_its_line(files, written, message):
    with pytest.raises(bt.FileError, match=message):
        verify(files(EVENTS + "tree: {name: Work, do: go}", written))
