"""The `scaling` suite's jobs on trees, agents and crowds."""

import json
from random import Random

import bt_critters as bt
from benchmarks import trees
from benchmarks.harness import command
from benchmarks.py_trees_peer import Npc, builder

LEAVES = "def work(agent, n):\n    return agent.now % n == 0\n"
SCENARIO = "tree: tree.yaml\nscenarios: [{name: Idles, steps: [{ticks: 100, expect: {status: success}}]}]"


def through_json(tree, holder):
    return tree.restore(json.loads(json.dumps(holder.snapshot())))


def tree_jobs(folder, size):
    path = folder / "tree.yaml"
    path.write_text(trees.BLACKBOARD + trees.generated(size, seed=9))
    (folder / "leaves.py").write_text(LEAVES)
    (folder / "tree.scenario.yaml").write_text(SCENARIO)
    tree = bt.load(path, trees.LEAVES)
    agents = [tree.spawn(blackboard=values) for values in trees.random_inputs(100, seed=9)]
    traced = tree.spawn(trace=True)
    yield "load and compile", lambda: bt.load(path, trees.LEAVES).spawn()
    yield "check", lambda: bt.check(path)
    yield "draw SVG", lambda: tree.draw(folder / "tree.svg")
    yield "write YAML", tree.to_yaml
    yield "spawn 100", lambda: [tree.spawn() for _ in range(100)]
    yield "tick 100", lambda: [agent.tick() for agent in agents]
    yield "trace and explain a tick", lambda: (traced.tick(), traced.explain())
    yield "snapshot and restore", lambda: through_json(tree, agents[0])
    yield "reload under 100 agents", tree.reload
    yield "load, and spawn a crowd of 100", lambda: bt.load(path, trees.LEAVES).spawn_many(100)
    yield "`check`", command(folder, "check", path)
    yield "`draw`", command(folder, "draw", path, "-o", "tree.svg")
    yield "`run`, 1,000 ticks", command(folder, "run", path, "--leaves", "leaves.py", "--steps", 1000)
    yield "`test`, 100 ticks", command(folder, "test", "tree.scenario.yaml")


def as_xml(node):
    if node.kind.name == "check":
        return f'<ScriptCondition code="{node.value.text.replace("<", "&lt;")}"/>'
    if node.kind.name == "do":
        return f'<Work n="{node.value.syntax.args[0].value}" goal="{{goal}}"/>'
    tag = node.kind.name.replace("selector", "fallback").title().replace("_", "")
    return f"<{tag}>\n{''.join(map(as_xml, node.children))}</{tag}>\n"


def conversion_jobs(folder, size):
    root, path = trees.load(trees.generated(size, seed=9)).definition.root, folder / "tree.xml"
    inputs = "; ".join(f"{name} := 50" for name in trees.INPUTS)
    body = f'<Sequence><Script code="{inputs}"/>{as_xml(root)}</Sequence>'
    path.write_text(f'<root BTCPP_format="4"><BehaviorTree ID="Main">{body}</BehaviorTree></root>')
    behaviours = builder(root)(Npc({}))
    yield "XML to YAML", lambda: bt.load(path).to_yaml()
    yield "`convert` XML", command(folder, "convert", path, "-o", "tree.yaml")
    yield "import from py_trees", lambda: bt.from_py_trees(behaviours)


def agent_jobs(_, size):
    text = "shared: {alarm: 0}\n" + trees.generated(30, seed=9)
    tree = trees.load(text)
    teams = [tree.new_group() for _ in range(size // 5)]
    agents = [tree.spawn(shared=team) for team in teams for _ in range(5)]

    def save_and_load():
        saved = json.loads(json.dumps([agent.snapshot() for agent in agents]))
        groups = [tree.new_group() for _ in teams]
        return [tree.restore(each, shared=groups[number // 5]) for number, each in enumerate(saved)]

    yield "spawn", lambda: [tree.spawn() for _ in range(size)]
    yield "tick", lambda: [agent.tick() for agent in agents]
    yield "save and restore, in teams of five", save_and_load
    yield "reload", lambda: tree.reload(text=trees.BLACKBOARD + text)


def crowd_jobs(_, size):
    text = trees.BLACKBOARD + trees.generated(30, seed=9)
    tree = bt.loads(text, {"work": bt.vectorized(lambda crowd, ids, n: ids % n == 0)})
    crowd = tree.spawn_many(size, seed=9)
    for name in trees.INPUTS:
        crowd.blackboard[name][:] = Random(name).choices(range(100), k=size)
    yield "spawn a crowd", lambda: tree.spawn_many(size)
    yield "tick it 20 times", lambda: [crowd.tick() for _ in range(20)]
    yield "snapshot and restore it", lambda: through_json(tree, crowd)
    yield "reload under it", lambda: tree.reload(text=text)


GROUPS = [
    (tree_jobs, (30, 300, 3000), "nodes"),
    (conversion_jobs, (30, 300, 3000), "nodes"),
    (agent_jobs, (100, 1000, 10_000), "agents"),
    (crowd_jobs, (1000, 10_000, 100_000), "members"),
]
