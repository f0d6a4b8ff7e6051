import copy
import json
import math
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from neat.export import export_network_json

import bt_critters as bt
from benchmarks import neat_peer
from bt_critters.brains import evaluation
from bt_critters.brains.brain_file import check_brain
from bt_critters.brains.neurons import ACTIVATIONS, AGGREGATIONS
from tests.brains.helpers import Tiring, brain_from, tree_around, write

STORED = Path(__file__).parents[1] / "stored" / "neural"
SMALL = """\
inputs: [hunger, fear]
outputs:
  eat: {activation: identity, bias: 0.5}
hidden:
  calm: relu
connections:
  hunger -> eat: 2
  fear -> calm: -1
  calm -> eat: 3
"""
# Past this many calls, `activate` runs generated code, or machine code where Numba is loaded.
WARM = 120
WAYS = ["walked", "compiled", "machine"]


def running(way, brain):
    brain = bt.Brain(brain.network, evaluator="python" if way in ("walked", "compiled") else "machine")
    for _ in range(0 if way == "walked" else WARM):
        brain.activate([0] * len(brain.inputs))
    brain.reset()
    return brain


def one_neuron(activation):
    return f"inputs: [x]\noutputs: {{y: {activation}}}\nconnections: {{x -> y: 1}}"


def series(brain, inputs):
    return [brain.activate([value])[0] for value in inputs]


def test_a_list_of_narrow_floats_is_summed_at_full_width():
    assert series(brain_from(one_neuron("square")), [np.float32(1e30)] * WARM)[-1] == pytest.approx(1e60)


@pytest.mark.parametrize("way", WAYS)
def test_inputs_by_position_by_name_or_as_an_array(way):
    brain = running(way, brain_from(SMALL))
    assert brain.activate([1, -2]) == brain.activate({"fear": -2, "hunger": 1}) == [8.5]
    assert brain.values == {"hunger": 1, "fear": -2, "calm": 2, "eat": 8.5}
    (output,) = brain.activate(np.array([0.1, 0], np.float32))
    assert type(output) is float
    assert output == 0.5 + 2 * float(np.float32(0.1))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "inputs", [[1], [1, 2, 3], [10**400, 1], ["1", 2], [None, 1], {"hunger": 1}, 5, np.ones((2, 2))]
)
def test_wrong_inputs_are_named(inputs, way):
    brain = running(way, brain_from(SMALL))
    with pytest.raises(bt.Error, match=r"takes 2 numbers \(hunger, fear\)"):
        brain.activate(inputs)


@pytest.mark.parametrize(
    ("activation", "wanted"),
    [
        ("sigmoid", [1 / (1 + math.exp(-z)) for z in (1, 0, -1)]),
        ("tanh", [math.tanh(1), 0, math.tanh(-1)]),
        ("softplus", [math.log1p(math.exp(z)) for z in (1, 0, -1)]),
        ("step", [1, 0, 0]),
        ("latch", [1, 1, 0]),
        ("integrator", [1, 1, 0]),
        ("smooth", [0.2, 0.16, -0.072]),
        ("change", [1, -1, -1]),
    ],
)
def test_activations_of_our_own(activation, wanted):
    assert series(brain_from(one_neuron(activation)), [1, 0, -1]) == pytest.approx(wanted)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_no_activation_raises(activation):
    extremes = [0.0, 5e-324, 1e308, -1e308, 800.0, -800.0, math.inf, -math.inf, math.nan]
    brain = brain_from(one_neuron(activation))
    agent, wanted = tree_around(brain).spawn(), series(brain, extremes)
    for value, output in zip(extremes, wanted, strict=True):
        agent.blackboard.x = value
        agent.tick()
        np.testing.assert_equal(agent.blackboard.y, output)


def test_a_delayed_connection_carries_the_last_step():
    brain = brain_from("inputs: [x]\noutputs: {y: identity}\nconnections: {x ~> y: 1, y ~> y: 0.5}")
    assert series(brain, [4, 0, 0]) == [0, 4, 2]
    brain.reset()
    assert series(brain, [1]) == [0]


@st.composite
def brain_texts(draw):
    weights = st.integers(-20, 20).map(lambda tenths: tenths / 10)
    neuron = st.fixed_dictionaries(
        {
            "activation": st.sampled_from(list(ACTIVATIONS)),
            "aggregation": st.sampled_from(AGGREGATIONS),
            "bias": weights,
            "response": weights,
        }
    )
    names = ["a", "b", "h", "i", "j", "y", "w"]
    ends = st.tuples(st.integers(0, 6), st.integers(2, 6), st.booleans())
    links = {
        f"{names[source]} {'~>' if delayed or source >= target else '->'} {names[target]}": draw(weights)
        for source, target, delayed in draw(st.lists(ends, min_size=6, max_size=20))
    }
    hidden, outputs = ({name: draw(neuron) for name in group} for group in ("hij", "yw"))
    return json.dumps({"inputs": ["a", "b"], "hidden": hidden, "outputs": outputs, "connections": links})


@settings(max_examples=60)
@given(brain_texts())
def test_every_way_to_run_a_brain_gives_the_same_numbers(text):
    walked, compiled, machine = (running(way, brain_from(text)) for way in WAYS)
    batch, tree = bt.BrainBatch([walked, brain_from(SMALL.replace("hidden:\n", ""))]), tree_around(walked)
    agent, crowd = tree.spawn(), tree.spawn_many(1)
    for a, b in np.random.default_rng(0).uniform(-2, 2, (5, 2)).tolist():
        agent.blackboard.a, agent.blackboard.b = a, b
        crowd.blackboard["a"][:], crowd.blackboard["b"][:] = a, b
        agent.tick(), crowd.tick()
        wanted = walked.activate([a, b])
        assert compiled.activate([a, b]) == machine.activate([a, b]) == wanted
        assert compiled.snapshot() == machine.snapshot() == walked.snapshot()
        assert batch.activate([a, b])[0].tolist() == wanted
        assert [agent.blackboard.y, agent.blackboard.w] == wanted
        assert [crowd.blackboard["y"][0], crowd.blackboard["w"][0]] == wanted


def test_a_batch_keeps_each_brains_memory_apart():
    batch = bt.BrainBatch([brain_from(one_neuron("integrator")), brain_from(one_neuron("change"))])
    assert [batch.activate([[1], [5]]).tolist() for _ in range(2)] == [[[1], [5]], [[2], [0]]]
    batch.reset()
    assert batch.activate([3]).tolist() == [[3], [3]]
    with pytest.raises(bt.Error, match="shape"):
        batch.activate([1, 2])
    with pytest.raises(bt.Error, match="rows of 1 numbers"):
        batch.activate([[1], [2, 3]])
    with pytest.raises(bt.Error, match="a list of brains"):
        bt.BrainBatch(brain_from(SMALL))
    with pytest.raises(bt.Error, match="as many inputs"):
        bt.BrainBatch([brain_from(SMALL), brain_from(one_neuron("abs"))])


@settings(max_examples=10)
@given(st.lists(brain_texts(), min_size=2, max_size=5))
def test_a_batch_of_unlike_brains_steps_each_as_it_would_step_alone(texts):
    brains = list(map(brain_from, texts))
    batch = bt.BrainBatch(brains)
    for rows in np.random.default_rng(0).uniform(-2, 2, (3, len(brains), 2)):
        assert batch.activate(rows).tolist() == list(map(bt.Brain.activate, brains, rows))


def test_a_large_brain_keeps_its_memory_through_copies_and_snapshots():
    names = [f"x{number}" for number in range(301)]
    links = {f"{name} -> y": 1 for name in names} | {"y ~> total": 1}
    outputs = {"y": {"activation": "change", "aggregation": "median"}, "total": "integrator"}
    brain = brain_from(json.dumps({"inputs": names, "outputs": outputs, "connections": links}))
    row = np.random.default_rng(0).permutation(301)
    assert [brain.activate(row * times) for times in (1, 3)] == [[150, 0], [300, 150]]
    saved, twins = json.loads(json.dumps(brain.snapshot())), [brain.copy(), pickle.loads(pickle.dumps(brain))]
    brain.reset()
    assert brain.activate(row) == [150, 0]
    brain.restore(saved)
    assert [twin.activate(row) for twin in (brain, *twins)] == [[-300, 450]] * 3


def test_a_long_chain_and_a_wide_sum():
    names = [f"n{number}" for number in range(1500)]
    links = {f"{a} -> {b}": 1 for a, b in zip(["x", *names], names, strict=False)}
    links |= {f"{name} -> y": 1 for name in names}
    keys = {"inputs": ["x"], "outputs": {"y": "identity"}, "hidden": dict.fromkeys(names, "identity")}
    brain = brain_from(json.dumps(keys | {"connections": links}))
    assert brain.activate([2]) == evaluation.compiled(brain.network)([2], (), {})[0] == [3000]
    agent = tree_around(brain).spawn(blackboard={"x": 2})
    agent.tick()
    assert agent.blackboard.y == 3000


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize(
    ("activation", "aggregation"),
    [(name, "sum") for name in neat_peer.ACTIVATIONS] + [("tanh", name) for name in neat_peer.AGGREGATIONS],
)
def test_neat_pythons_export_gives_its_outputs(tmp_path, activation, aggregation, recurrent):
    peer = neat_peer.random_network(1, (3, 4, 2), 18, (activation, "tanh"), (aggregation,), recurrent)
    brain = neat_peer.as_brain(peer, tmp_path)
    for step, row in enumerate(np.random.default_rng(0).normal(0, 3, (WARM, 3)).tolist()):
        if step % 4 == 0:
            brain.reset(), getattr(peer, "reset", list)()
        assert brain.activate(row) == pytest.approx(peer.activate(row), rel=1e-12, abs=1e-9)


def test_an_export_with_nodes_that_nothing_leads_to(tmp_path):
    sigmoid, total = neat_peer.ACTIVATIONS["sigmoid"], neat_peer.AGGREGATIONS["sum"]
    peer = neat_peer.neat.nn.RecurrentNetwork([-1], [0, 1], [(0, sigmoid, total, 0.1, 1, [(-1, 1), (7, 2)])])
    brain = neat_peer.as_brain(peer, tmp_path)
    assert [brain.activate([0.3]) for _ in range(2)] == [peer.activate([0.3]) for _ in range(2)]


def test_an_export_can_be_given_names_and_saved(tmp_path):
    peer = neat_peer.random_network(1, (2, 1, 1), 4)
    export_network_json(peer, str(tmp_path / "net.json"))
    bt.load_brain(tmp_path / "net.json", inputs=["Eyes.left", "health / 100"], outputs=["go"]).save(
        tmp_path / "b.yaml"
    )
    brain = bt.load_brain(tmp_path / "b.yaml")
    assert (brain.inputs, brain.outputs) == (("Eyes.left", "health / 100"), ("go",))
    assert brain.activate([1, 2]) == pytest.approx(peer.activate([1, 2]))
    with pytest.raises(bt.Error, match="has 2 inputs"):
        bt.load_brain(tmp_path / "net.json", inputs=["one"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"feedforward"', '"ctrnn"', "`ctrnn` network cannot"),
        ('"1.0"', '"2.0"', "format 1, not 2.0"),
        ('"custom": false', '"custom": true', "not one of neat-python's own"),
        ('"to": 0', '"to": 99', "not in `nodes`"),
        ('"bias"', '"bais"', "`bias` is missing"),
    ],
)
def test_faults_in_an_export(old, new, message):
    with pytest.raises(bt.FileError, match=message):
        brain_from(export_network_json(neat_peer.random_network(1)).replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("hunger ->", "hungry ->", 7, "did you mean `hunger`"),
        ("calm -> eat", "calm -> fear", 9, "is an input"),
        ("calm -> eat: 3", "calm -> eat: 3\n  eat -> calm: 1", 10, "write `eat ~> calm`"),
        ("eat: 2", "eat: 2,5", 7, "finite number"),
        ("eat: 2", "eat: .nan", 7, "finite number"),
        ("eat: 2", "eat: " + "9" * 399, 7, "finite number"),
        ("eat: 2", "eat:", 7, "has no weight"),
        ("fear -> calm", "hunger->eat", 8, "also on line 7"),
        ("fear -> calm", "fear to calm", 8, "not a connection"),
        ("relu", "rellu", 5, "did you mean `relu`"),
        ("relu", "linear", 5, "did you mean `identity`"),
        ("[hunger, fear]", "hunger, fear", 1, "need brackets"),
        ("bias", "bais", 3, "did you mean `bias`"),
        ("[hunger, fear]", "[hunger, fear, eat]", 3, "also used on line 1"),
        ("inputs:", "format: 2\ninputs:", 1, "format 1, not 2"),
        ("[hunger, fear]", str([f"n{n}" for n in range(10_001)]), 1, "limit of 10,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_in_a_file_give_the_line_and_the_fix(old, new, line, message):
    with pytest.raises(bt.FileError, match=message) as raised:
        brain_from(SMALL.replace(old, new))
    assert raised.value.position.line == line


def test_check_trusts_a_custom_neuron_but_not_a_typo(tmp_path):
    check_brain(write(tmp_path, "a.yaml", one_neuron("Tiring")))
    with pytest.raises(bt.FileError, match="did you mean `sigmoid`"):
        check_brain(write(tmp_path, "b.yaml", one_neuron("sigmod")))


@settings(max_examples=40)
@given(st.text(st.characters(categories=("L", "N", "P", "S", "Zs")), min_size=1), st.floats(-1e300, 1e300))
def test_any_name_and_weight_survive_saving(tmp_path_factory, name, weight):
    keys = {"inputs": [f"{name}."], "outputs": ["no", "1e3"], "connections": {f"{name}. -> no": weight}}
    if name[0].isspace() or not name.isprintable() or "->" in name or "~>" in name:
        return
    brain, path = brain_from(json.dumps(keys, ensure_ascii=False)), tmp_path_factory.mktemp("b") / "b.yaml"
    brain.save(path)
    assert bt.load_brain(path).network == brain.network


def test_a_brain_named_after_a_file_with_stray_bytes_can_be_read_back(tmp_path):
    brain = bt.Brain(replace(brain_from(SMALL).network, name="caf\udce9"))
    brain.save(tmp_path / "b.yaml")
    assert bt.load_brain(tmp_path / "b.yaml").name == "caf?"


def test_a_custom_neuron_keeps_state_that_copies_and_snapshots_carry():
    brain = brain_from(one_neuron("Tiring"), [Tiring])
    assert series(brain, [6, 6]) == [6, 3]
    restored = brain_from(one_neuron("Tiring"), [Tiring])
    restored.restore(json.loads(json.dumps(brain.snapshot())))
    for twin in (restored, brain.copy(), copy.deepcopy(brain), pickle.loads(pickle.dumps(brain)), brain):
        assert series(twin, [6]) == [2]
    assert series(brain, [1] * WARM)[-1] == 1 / (WARM + 3)
    with pytest.raises(bt.Error, match="not a snapshot"):
        brain_from(SMALL).restore(brain.snapshot())


def test_the_first_releases_files_still_open():
    brain = bt.load_brain(STORED / "brain_1.yaml")
    brain.restore(json.loads((STORED / "brain_state_1.json").read_text()))
    assert brain.activate([1]) == [2 * (1 - 4) + 0.5 * 9 + 1]


def test_a_small_brain_or_a_tree_with_one_loads_nothing_heavy(tmp_path):
    path = write(tmp_path, "tree.yaml", tree_around(brain_from(SMALL)).to_yaml())
    code = f"""
import sys, bt_critters as bt
bt.load({str(path)!r}).spawn().tick()
brain = bt.load_brain({str(write(tmp_path, "mind.yaml", SMALL))!r})
for _ in range({WARM}):
    brain.activate([1, 2])
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "pydantic", "networkx", "lark"} & set(loaded.split())
