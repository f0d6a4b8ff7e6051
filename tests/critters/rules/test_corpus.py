"""Files that other people wrote for other implementations."""

import csv
import re
from collections import Counter

import pytest

import bt_critters as bt
from bt_critters.critters.rules.parser import parse_program
from bt_critters.critters.rules.printer import print_rules
from bt_critters.critters.rules.trees import program_of

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")


@pytest.fixture(scope="module")
def corpus(shared):
    folder = shared / "corpus" / "critters"
    rows = csv.DictReader((folder / "INDEX.tsv").read_text().splitlines(), delimiter="\t")
    return [(folder / row["path"], row["kind"], row["check"]) for row in rows]


def test_each_program_that_should_parse_prints_back_and_runs(corpus):
    valid = [(path, check) for path, _, check in corpus if check.startswith("parses")]
    assert len(valid) > 100
    for path, check in valid:
        tree = bt.load(path)
        program = program_of(tree.definition)
        assert f"parses rules={len(program.parts)}" == check, path
        assert parse_program(print_rules(program)) == program, path
        world = bt.CritterWorld.scattered(15, 15, food=0.1, seed=1)
        world.add_critters(tree, 3)
        world.step(50)
        assert world.steps == 50


def test_each_other_program_gets_its_line_and_cause(corpus):
    invalid = [
        (path, check) for path, kind, check in corpus if kind != "world" and not check.startswith("parses")
    ]
    assert invalid
    for path, check in invalid:
        with pytest.raises(bt.FileError, match=re.escape(path.name) + r":\d+:\d+: ") as caught:
            bt.load(path)
        assert caught.value.fix
        assert ("older edition's action" in caught.value.message) == check.startswith("needs-tag"), path


def outcome(path, coordinates):
    try:
        bt.CritterWorld.load(path, seed=1, coordinates=coordinates).step(1_000)
    except bt.FileError as error:
        causes = ("skewed coordinates", "no critter file", "older edition", "nor a rule")
        return next(cause for cause in causes if cause in error.message)
    return "runs"


def test_each_world_runs_or_gets_a_message_that_names_the_cause(corpus):
    worlds = [path for path, kind, _ in corpus if kind == "world"]
    as_given = {path: outcome(path, None) for path in worlds}
    converted = Counter(outcome(path, "skewed") for path in worlds if as_given[path] == "skewed coordinates")
    assert Counter(as_given.values()) == {"runs": 39, "skewed coordinates": 55}
    assert converted == {"runs": 48, "no critter file": 5, "nor a rule": 2}
