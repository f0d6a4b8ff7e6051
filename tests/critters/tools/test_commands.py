import csv
import io
import json
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import bt_critters as bt
from bt_critters.base.files import shipped
from bt_critters.cli.user_code import WorkerCode
from bt_critters.critters.tools.tournament import rank, run_tournament

CRITTERS = shipped("trees") / "critters"
MEADOW = shipped("trees") / "worlds" / "meadow.txt"
SITTER = (
    "species: sitter\nmemsize: 8\ndefense: 1\noffense: 1\nsize: 1\nenergy: 250\nposture: 0\n1 = 1 --> wait;"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a sitter.txt").write_text(SITTER)
    (tmp_path / "small.txt").write_text(
        "name Small\nsize 5 4\nrock 0 2\nfood 3 3 500\ncritter a sitter.txt 2 0 5"
    )
    return tmp_path


def test_run_prints_the_world_as_json(cli):
    code, out, _ = cli("run", "small.txt", "--steps", 1, "--no-manna", "--json")
    assert (code, json.loads(out)) == (
        0,
        {
            "steps": 1,
            "critters": [
                {"species": "sitter", "x": 2, "y": 0, "direction": 5, "memory": [8, 1, 1, 1, 251, 1, 0, 0]}
            ],
            "food": [{"x": 3, "y": 3, "amount": 500}],
            "rocks": [{"x": 0, "y": 2}],
        },
    )


@pytest.mark.parametrize("name", ["spiral.txt", "spiral.yaml"])
def test_run_gives_a_lone_critter_a_world(cli, name):
    code, out, _ = cli("run", CRITTERS / name, "--steps", 5, "--seed", 1)
    assert code == 0
    assert "after 5 steps" in out
    assert "spiral" in out


def test_run_ticks_a_plain_tree(cli, folder):
    (folder / "count.yaml").write_text("blackboard: {n: 0}\ntree: {set: n += 1}")
    assert json.loads(cli("run", "count.yaml", "--steps", 3, "--json").out)["blackboard"] == {"n": 3}
    assert cli("run", "count.yaml", "--no-manna").code == 2


def test_run_takes_settings(cli, folder):
    (folder / "sunny.yaml").write_text("solar_flux: 10")
    out = cli("run", "small.txt", "--steps", 2, "--settings", "sunny.yaml", "--json").out
    assert json.loads(out)["critters"][0]["memory"][4] == 270


def test_a_resumed_run_equals_an_unbroken_one(cli):
    unbroken = cli("run", MEADOW, "--steps", 600, "--seed", 5, "--json").out
    assert cli("run", MEADOW, "--steps", 250, "--seed", 5, "--save", "saved.json", "--csv", "a.csv").code == 0
    assert cli("run", "saved.json", "--steps", 350, "--save", "saved.json", "--json").out == unbroken


def test_the_csv_accounts_for_every_birth_and_death(cli, folder):
    out = cli("run", MEADOW, "--steps", 650, "--seed", 1, "--every", 100, "--csv", "a.csv", "--json").out
    rows = list(csv.DictReader((folder / "a.csv").read_text().splitlines()))
    plants = [row for row in rows if row["species"] == "plant"]
    living = [critter for critter in json.loads(out)["critters"] if critter["species"] == "plant"]
    assert [int(row["step"]) for row in plants] == [0, 100, 200, 300, 400, 500, 600, 650]
    change = sum(int(row["births"]) - int(row["deaths"]) for row in plants)
    assert int(plants[0]["population"]) + change == int(plants[-1]["population"]) == len(living)
    assert int(plants[-1]["energy"]) == sum(critter["memory"][4] for critter in living)


def test_a_species_name_is_not_a_formula_or_a_terminal_code(cli, folder):
    (folder / "a sitter.txt").write_text(SITTER.replace("sitter", "=1+1 [red]\x1b[2J"))
    out = cli("run", "small.txt", "--steps", 1, "--csv", "a.csv").out
    assert "=1+1 [red]\\x1b[2J" in out
    assert "\n1,'=1+1" in (folder / "a.csv").read_text()


def test_run_draws_a_chart_a_map_and_an_animation(cli, folder):
    assert (
        cli(
            "run", "small.txt", "--steps", 3, "--chart", "c.svg", "--map", "m.png", "--animation", "a.gif"
        ).code
        == 0
    )
    assert "<svg" in (folder / "c.svg").read_text()
    assert (folder / "m.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / "a.gif").read_bytes().startswith(b"GIF")


@pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")
def test_exported_programs_load_and_differ_from_their_ancestors(cli, folder):
    assert cli("run", MEADOW, "--steps", 1500, "--seed", 1, "--export", "best", "--top", 3).code == 0
    diffs = sorted((folder / "best").glob("*.diff"))
    assert len(diffs) == 3
    for diff in diffs:
        (program,) = set(diff.parent.glob(f"{diff.stem}.*")) - {diff}
        changes = [line for line in diff.read_text().splitlines()[2:] if line[0] in "+-"]
        assert changes
        assert all(line[1:] in program.read_text() for line in changes if line[0] == "+")
        assert bt.CritterWorld(3, 3).add_critter(program, 1, 1).species in diff.name
        assert cli("run", program, "--export", "best").code == 2


@pytest.mark.parametrize(
    "options",
    [
        ("--save", "small.txt"),
        ("--chart", "chart.bmp"),
        ("--csv", "missing/a.csv"),
        ("--chart", "a.png", "--map", "a.png"),
        ("--export", "small.txt"),
        ("--dt", 2),
    ],
)
def test_an_output_that_cannot_work_is_refused_before_the_run(cli, options):
    assert cli("run", "small.txt", "--steps", 10**12, *options).code == 2


def test_ctrl_c_ends_the_step_and_writes_the_outputs(cli, folder):
    (folder / "keys.py").write_text("from signal import *\ndef press(agent):\n    raise_signal(SIGINT)")
    (folder / "presser.yaml").write_text(
        "critter: {}\ntree: {when: energy == 260, sequence: [{do: press}, {do: wait}]}"
    )
    options = ("--leaves", "keys.py", "--save", "saved.json", "--csv", "a.csv", "--json")
    code, out, err = cli("run", "presser.yaml", "--steps", 10**12, *options)
    steps = json.loads(out)["steps"]
    assert code == 130
    assert f"Stopped at step {steps}" in err
    assert (folder / "a.csv").read_text().splitlines()[-1].startswith(f"{steps},presser,")
    assert bt.CritterWorld.load("saved.json", leaves={"press": lambda agent: None}).steps == steps
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_demo_summarises_a_world_and_draws_a_tree(cli, folder):
    code, out, err = cli("demo", "--steps", 50)
    assert (code, "warning" in err) == (0, False)
    assert all(species in out for species in ("plant", "grazer", "predator"))
    assert "Strike" in (folder / "demo-predator.svg").read_text()


@pytest.fixture
def console(cli, monkeypatch):
    def run(script, *options):
        monkeypatch.setattr("sys.stdin", io.StringIO(script))
        return cli("console", *options)

    return run


def test_the_console_prints_as_the_courses_does(console):
    script = "\ufeffload small.txt\r\n\r\n//\nSTEP 2\ninfo\nhex 0 2\nhex 3 3\nhex 0 0\nhex 2 0\nexit\nstep 1"
    code, out, err = console(script)
    assert (code, err) == (0, "")
    assert out.splitlines() == [
        *("Loaded Small", "steps: 2", "critters: 1"),
        *("  -   F", "#   -   -", "  -   -", "-   5   -"),
        *("Rock", "Food: 500", "Empty"),
        *(
            "Species: sitter",
            "Memory: 8 1 1 1 252 1 0 0",
            "Program: 1 = 1 --> wait;",
            "Last rule: 1 = 1 --> wait;",
        ),
    ]


def test_the_console_makes_fills_and_saves_a_world(console):
    script = "new\ncritters a sitter.txt 7\nstep\nsave it.json\nload it.json\ninfo"
    code, out, _ = console(script, "--seed", 1)
    assert code == 0
    assert "steps: 1\ncritters: 7\n" in out
    assert "#" in out
    assert console(script, "--seed", 1).out == out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("step -1", "negative"),
        ("step many", "not a whole number"),
        ("hex 1", "write `hex COLUMN ROW`"),
        ("info now", "write `info`"),
        ("stpe 1", "did you mean `step`"),
        ("load nowhere.txt", "cannot read"),
        ("critters a sitter.txt 99", "empty"),
        ("save small.txt", ".json"),
    ],
)
def test_the_console_refuses_a_bad_command_and_keeps_its_world(console, command, message):
    code, out, err = console(f"{command}\ninfo", "small.txt")
    assert (code, "steps: 0\ncritters: 1\n" in out) == (1, True)
    assert message in err


def test_the_console_saves_over_nothing_but_a_save(console, folder):
    (folder / "mine.json").write_text(text := '{"critter": {}, "tree": {"do": "wait"}}')
    assert console("save a.json\nsave a.json", "small.txt")[0] == 0
    assert console("critters mine.json 1\nsave mine.json", "small.txt")[0] == 1
    assert (folder / "mine.json").read_text() == text


def test_the_console_has_help_and_needs_a_world(console):
    _, out, err = console("help\nstep 1")
    assert all(
        f"\n{name}" in f"\n{out}" for name in ("new", "load", "critters", "step", "info", "hex", "exit")
    )
    assert "no world yet" in err


ENTRANTS = [CRITTERS / "spiral.txt", CRITTERS / "prolific.txt", CRITTERS / "eat-and-bud.yaml"]
SHORT = ("--worlds", 6, "--steps", 400, "--json")


def test_a_tournament_gives_one_table_however_it_is_run(cli):
    distributed = pytest.importorskip("distributed")
    here = cli("tournament", *ENTRANTS, *SHORT, "--workers", 1).out
    standings = json.loads(here)["standings"]
    assert [row["name"] for row in standings] == ["prolific", "eat-and-bud", "spiral"]
    assert all(row["low"] <= row["population"] <= row["high"] for row in standings)
    with ThreadPoolExecutor(2) as threads:
        threaded = run_tournament(ENTRANTS, worlds=6, steps=400, executor=threads)
    assert [row._asdict() for row in threaded] == standings
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **local) as cluster:
        assert cli("tournament", *ENTRANTS, *SHORT, "--scheduler", cluster.scheduler_address).out == here
    assert cli("tournament", *ENTRANTS, *SHORT, "--workers", 1, "--seed", 1).out != here


def test_commands_take_leaves_from_a_file_or_a_folder(cli):
    Path("code").mkdir()
    Path("code/naps.py").write_text("def nap(critter):\n    return critter.do('wait')\n")
    Path("napper.yaml").write_text("critter: {}\ntree: {do: nap}")
    Path("typo.yaml").write_text("critter: {}\ntree: {do: napp}")
    entry = ("tournament", "napper.yaml", CRITTERS / "spiral.txt", "--worlds", 2, "--steps", 3, "--json")
    assert "napper.yaml:2:" in cli(*entry, "--workers", 1).err
    standings = json.loads(cli(*entry, "--workers", 1, "--leaves", "code/naps.py").out)["standings"]
    assert (standings[0]["name"], standings[0]["population"]) == ("napper", 10)
    assert pickle.loads(pickle.dumps(WorkerCode(Path("code/naps.py")))).keys() == {"nap"}
    assert cli("check", "napper.yaml", "--leaves", "code").code == 0
    assert "did you mean `nap`" in cli("check", "typo.yaml", "--leaves", "code").err
    assert cli("run", "napper.yaml", "--steps", 2, "--leaves", "code", "--save", "nap.json").code == 0
    assert cli("draw", "nap.json", "-o", "nap.svg", "--leaves", "code").code == 0


def test_a_tournament_tells_entrants_of_one_species_apart(cli):
    arena = ("--arena", "small.txt", "--copies", 2, "--worlds", 2, "--steps", 5, "--workers", 1)
    code, out, err = cli("tournament", CRITTERS / "spiral.txt", CRITTERS / "spiral.yaml", *arena)
    assert code == 0
    assert "spiral (spiral.txt)" in out
    assert "spiral (spiral.yaml)" in out
    assert "only this world's size, rocks and food" in err


def test_intervals_cover_the_true_mean_about_as_often_as_stated():
    populations = np.random.default_rng(1).poisson(20, (30, 400))
    standings = rank([str(number) for number in range(400)], populations)
    assert 0.9 < np.mean([row.low <= 20 <= row.high for row in standings]) < 0.98


def test_a_ranking_counts_wins_and_shares_tied_places():
    standings = rank(["a", "b", "c"], np.array([[0, 9, 1], [1, 8, 0], [0, 0, 0], [2, 9, 2]] * 5))
    assert [(row.rank, row.name, row.wins, row.survived, row.clear_lead) for row in standings] == [
        (1, "b", 15, 15, True),
        (2, "a", 0, 10, False),
        (2, "c", 0, 10, False),
    ]


def test_run_says_how_a_lone_critter_died(cli):
    Path("rash.txt").write_text("1 = 1 --> bud;")
    assert "it died, as `bud` costs 468" in cli("run", "rash.txt", "--seed", 1).out
    assert "last turn" not in cli("run", "a sitter.txt", "--steps", 5).out
