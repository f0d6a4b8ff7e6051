import os
import subprocess
import sys

import pytest

from bt_critters.base.files import replacing, shipped, write_atomically

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

FULL_DISK = "resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"
KILLED = "os.fsync = lambda _: os.kill(os.getpid(), 9)"


def run(mishap, *arguments):
    script = f"import os, resource, sys; from bt_critters.cli.app import main; {mishap}; main(sys.argv[1:])"
    return subprocess.run([sys.executable, "-B", "-c", script, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(("mishap", "code"), [(FULL_DISK.format(100), 1), (KILLED, -9)])
@pytest.mark.parametrize(
    ("command", "name"),
    [(["convert", shipped("trees") / "critters/forager.txt"], "old.yaml"), (["schema"], "old.json")],
)
def test_the_old_file_survives(cli, tmp_path, command, name, mishap, code):
    (tmp_path / name).write_text("old")
    done = run(mishap, *command, "-o", tmp_path / name)
    assert (done.returncode, (tmp_path / name).read_text()) == (code, "old")
    assert "Traceback" not in done.stderr
    assert cli(*command, "-o", tmp_path / name).code == 0
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_a_save_under_way_is_not_taken_for_one_that_was_killed(tmp_path):
    with replacing(tmp_path / "a.json") as scratch:
        scratch.write_text("slow")
        write_atomically(tmp_path / "a.json", "quick")
    assert (tmp_path / "a.json").read_text() == "slow"


def test_a_full_disk_leaves_no_half_of_a_new_project(tmp_path):
    done = run(FULL_DISK.format(5000), "new", tmp_path)
    assert "cannot write" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_an_animation_that_fills_the_disk_does_not_cost_the_save(tmp_path):
    (world := tmp_path / "world.txt").write_text("size 5 5")
    spooling = "import bt_critters.drawing.animation as a; a._BYTES_IN_MEMORY = 1; "
    outputs = ("--animation", tmp_path / "a.gif", "--save", tmp_path / "a.json")
    done = run(spooling + FULL_DISK.format(4000), "run", world, "--steps", "3", *outputs)
    assert (done.returncode, "cannot write" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.json", "world.txt"]
