"""The files of a new project."""

from __future__ import annotations

import json
from contextlib import ExitStack
from pathlib import Path

from bt_critters.authoring.schema import tree_schema
from bt_critters.base.errors import Error
from bt_critters.base.files import write_atomically

SCHEMA_FILE = "tree.schema.json"

_TREE = f"""\
# yaml-language-server: $schema={SCHEMA_FILE}
format: 1
name: worker
description: Works until it is tired, then rests until it is fresh.

blackboard:
  energy: 100
  jobs_done: 0

tree:
  selector:
    - name: Rest
      sequence:
        - check: energy < 50
        - do: say('Time for a rest')
        - wait: 2
        - set: energy = 100
    - name: Work
      sequence:
        - do: work(ticks=2)
        - set: jobs_done += 1; energy -= 30
"""

_LEAVES = '''\
"""The actions that the tree calls with `do`. Each takes the agent first. Run this file to watch it."""

from pathlib import Path

import bt_critters as bt


def say(agent, text):
    """Print some text. A function answers at once, and returning nothing means success."""
    print(f"{agent.now:g}: {text}")


def work(agent, ticks):
    """Do one job. A generator runs over several ticks: each `yield` waits for the next."""
    for _ in range(ticks - 1):
        yield
    say(agent, f"Finished job {agent.blackboard.jobs_done + 1}")


if __name__ == "__main__":
    tree = bt.load(Path(__file__).with_name("tree.yaml"), leaves={"say": say, "work": work})
    agent = tree.spawn()
    agent.trace()
    for _ in range(6):
        agent.tick()
    print(agent.explain())
'''

_SCENARIOS = """\
format: 1
tree: tree.yaml

scenarios:
  - name: Works while it has energy
    answers: {work: [running, success]}
    steps:
      - expect:
          status: [running, success]
          actions: [work(ticks=2)]
          variables: {jobs_done: 1, energy: 70}

  - name: Rests when it is tired
    set: {energy: 40}
    steps:
      - expect: {status: running, actions: [say]}
      - ticks: 2
        expect: {status: success, variables: {energy: 100}}
"""


def start_project(folder: Path) -> list[Path]:
    """Write a tree, its leaves, its scenarios and a schema. If any of them exists, nothing is written."""
    files = {
        folder / "tree.yaml": _TREE,
        folder / "leaves.py": _LEAVES,
        folder / "tree.scenario.yaml": _SCENARIOS,
        folder / SCHEMA_FILE: json.dumps(tree_schema(), indent=1) + "\n",
    }
    try:
        if taken := [str(path) for path in files if path.exists() or path.is_symlink()]:
            raise Error(f"this would overwrite {', '.join(taken)}; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Error(f"cannot make the folder {folder}: {error.strerror}") from None
    with ExitStack() as undo:
        # Half a project would stand in the way of the next attempt.
        for path, text in files.items():
            write_atomically(path, text)
            undo.callback(path.unlink)
        undo.pop_all()
    return list(files)
