"""Each way in which the studio and the pictures save, with the disk full or the process killed."""

import json
import subprocess
import sys

import pytest

# Starting takes a second, so one process starts, and a fork of it meets each mishap.
SCRIPT = """
import json, os, resource
from pathlib import Path
import bt_critters as bt
from bt_critters.drawing.animation import recording
from bt_critters.drawing.charts import Panel, save_chart
from bt_critters.drawing.world_map import save_map
from bt_critters.studio.folder import Folder

agent, world = bt.loads("tree: success").spawn(), bt.CritterWorld.scattered(3, 3, seed=1)
with bt.watch(agent, browser=False) as studio:
    agent.tick()

def animate(path):
    with recording(path) as animation:
        animation.add(world)

saves = {
    "recording.json": studio.save,
    "edit.yaml": lambda path: Folder(".").update(path, "old", "new" * 99),
    "copy.yaml": lambda path: Folder(".").create(f"new-{path}", "new" * 99),
    "map.svg": lambda path: save_map(world, path),
    "chart.svg": lambda path: save_chart(path, [0], [Panel("", {})]),
    "animation.gif": animate,
}
mishaps = {
    "full": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    "killed": lambda: setattr(os, "fsync", lambda _: os.kill(os.getpid(), 9)),
}
outcomes = {}
for mishap, befall in mishaps.items():
    for name, save in saves.items():
        Path(name).write_text("old")
        if not (child := os.fork()):
            befall()
            try:
                save(name)
            except bt.Error:
                os._exit(7)
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        outcomes[f"{mishap} {name}"] = code, Path(name).read_text()
print(json.dumps(outcomes))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and resource limits")
def test_the_old_file_survives_and_no_half_of_a_new_one_appears(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True)
    outcomes = json.loads(done.stdout or pytest.fail(done.stderr))
    assert outcomes == {case: [7 if case.startswith("full") else -9, "old"] for case in outcomes}
    assert len(list(tmp_path.glob("[!.]*"))) == len(outcomes) // 2 == 6
