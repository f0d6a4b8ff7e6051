"""One tree with every key of the language, through each tool that reads or writes trees."""

from pathlib import Path

import bt_critters as bt
from bt_critters import build as b
from bt_critters.authoring.leaf_stubs import write_leaf_stubs

PATH = Path(__file__).with_name("everything.yaml")


def test_the_builder_and_the_writer_make_the_same_tree():
    attempt = b.sequence(b.set_("tries += 1"), b.use("work"), fail_on=["TimeoutError"])
    carefully = b.retry(3, attempt, backoff={"first": 1, "factor": 2, "longest": 10})
    root = b.reactive_selector(
        b.on(
            "damaged(amount)",
            b.sequence(b.do("flinch(amount)"), b.send("whistle", to="colony")),
            restart=True,
        ),
        b.wait_for("called(job)", when="order == 'rally' and not shared.order_given"),
        b.cooldown(6, b.do("slam(tiredness, ally)"), key="slam"),
        b.use("carefully(haul(job))", id="hauling", finally_=b.set_("colony.stock += 1")),
    )
    built = b.tree(
        root,
        name="everything",
        blackboard={
            "job": -1,
            "order": b.Enum(["work", "rally", "flee"]),
            "ally": None,
            "tiredness": b.Typed(default=0.0, was="fatigue"),
        },
        shared={"order_given": False},
        groups={"colony": {"stock": 0}},
        events={
            "damaged": {"amount": "int", "kind": b.Enum(["fire", "ice"])},
            "whistle": {},
            "called": {"table": "int"},
        },
        subtrees=[
            b.subtree("haul", b.do("carry(load)"), "load"),
            b.subtree("carefully", carefully, "work", locals_={"tries": 0}),
        ],
    )
    assert built.definition == bt.load(PATH).definition == bt.loads(built.to_yaml()).definition


def test_check_finds_nothing():
    assert bt.check(PATH) == []


def test_only_leaves_get_stubs():
    stubs = write_leaf_stubs(bt.load(PATH).definition).split("\n")
    assert [line.partition("(")[0] for line in stubs if line.startswith("def")] == [
        "def flinch",
        "def slam",
        "def carry",
    ]


def test_the_graph_marks_the_clean_up():
    graph = bt.load(PATH).to_networkx()
    [(node, clean_up)] = [edge for edge in graph.edges if graph.edges[edge]["role"] == "finally"]
    assert [graph.nodes[each]["label"] for each in (node, clean_up)] == [
        "use: carefully(haul(job))",
        "set: colony.stock += 1",
    ]
