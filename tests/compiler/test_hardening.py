import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import bt_critters as bt
from tests.compiler.random_trees import LEAVES, drive, inputs, random_tree

SAVES = {
    "critter world": "bt.CritterWorld.scattered(seed=1).save(path)",
    "world": "world = bt.World(); [world.add(bt.Actor()) for _ in range(50)]; world.save(path)",
    "brain": "bt.load_brain(shipped('neural') / 'forager_brain.yaml').save(path)",
    "diagram": "bt.load(shipped('trees') / 'guard.yaml').draw(path)",
}
MISHAPS = {
    "a full disk": "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))",
    "being killed": "os.fsync = lambda _: os.kill(os.getpid(), 9)",
}


@pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("save", SAVES)
def test_the_old_file_survives(tmp_path, save, mishap):
    path = tmp_path / {"diagram": "old.svg", "brain": "old.yaml"}.get(save, "old.json")
    script = f"""if True:
        import os, resource, sys, bt_critters as bt
        from bt_critters.base.files import shipped
        path = sys.argv[1]
        {SAVES[save]}
        with open(path, "w") as file:
            file.write("old")
        {MISHAPS[mishap]}
        try:
            {SAVES[save]}
        except bt.Error as error:
            sys.exit(str(error))"""
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert path.read_text() == "old"
    if mishap == "being killed":
        assert done.returncode == -9
    else:
        assert re.fullmatch(r"cannot write .*: File too large\n", done.stderr)
        assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe.dot"
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_text)
        bt.loads("tree: success").draw(pipe)
    assert ("digraph" in received.result(), pipe.is_fifo()) == (True, True)


def test_separate_agents_tick_on_separate_threads():
    tree = bt.loads(random_tree(3), LEAVES)

    def run(seed):
        return list(drive(tree.spawn([], seed=seed, trace=seed % 2), inputs(seed, 300)))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            threaded = list(pool.map(run, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert threaded == [run(seed) for seed in range(8)]


def test_editing_a_kernels_callee_in_another_file_recompiles_it(tmp_path):
    (tmp_path / "main.py").write_text(
        "from bt_critters.compiler.machine.jit import EntryPoint\nfrom bt_critters_part import part\n"
        "@EntryPoint\ndef whole():\n    return part()\nprint(whole())"
    )

    def run(answer):
        callee = "from bt_critters.compiler.machine.jit import inlined\n"
        callee += f"@inlined\ndef part():\n    return {answer}"
        Path(tmp_path, "bt_critters_part.py").write_text(callee)
        done = subprocess.run([sys.executable, "-B", "main.py"], cwd=tmp_path, capture_output=True, text=True)
        return done.stdout.strip(), "Compiling" in done.stderr

    assert [run(1), run(1), run(2)] == [("1", True), ("1", False), ("2", True)]


def test_a_critter_is_not_spawned_without_a_world():
    with pytest.raises(bt.Error, match="CritterWorld"):
        bt.loads("1 = 1 --> wait;").spawn()
