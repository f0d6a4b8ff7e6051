import pytest

import bt_critters as bt
from tests.compiler.stage import spawn, ticks

SPELLS = "subtrees: {spell: {params: [word], tree: {cooldown: 99, child: {do: cast(word)}}}}\n"


def done_after(before, after):
    """The leaves that run in the first tick after an edit."""
    done = []
    names = ("aim", "fire", "heal", "recoil", "cast")
    leaves = {name: lambda agent, *_, name=name: done.append(name) for name in names}
    agent = bt.loads(f"{SPELLS}tree: {{{before}}}", leaves).spawn()
    agent.tick()
    done.clear()
    agent.tree.reload(text=f"{SPELLS}tree: {{{after}}}")
    agent.tick()
    return " ".join(done)


def cooling(*steps, name=""):
    calls = ", ".join(f"{{do: {step}}}" if ":" not in step else f"{{{step}}}" for step in steps)
    return f"cooldown: 99, {name and f'name: {name}, '}child: {{sequence: [{calls}]}}"


def each(*nodes):
    return f"sequence: [{', '.join(f'{{force_success: {{{node}}}}}' for node in nodes)}]"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("once: {do: aim}", "once: {do: heal}", "heal"),
        ("once: {do: cast('fire')}", "once: {do: cast('heal')}", "cast"),
        ("every: 9, child: {do: fire}", "every: 9, child: {do: heal}", "heal"),
        ("use: spell('fire')", "use: spell('heal')", "cast"),
        (cooling("aim", "fire"), cooling("aim", "heal"), "aim heal"),
        (cooling("check: true", "fire", name="A"), cooling("check: true", "heal", name="A"), "heal"),
        (each(cooling("fire(1)")), each(cooling("heal"), cooling("fire(2)")), "heal"),
        (each(cooling("aim", "fire")), each(cooling("aim"), cooling("aim", "fire", "recoil")), "aim"),
        (cooling("aim", "fire"), cooling("aim", "fire", "recoil"), ""),
        (
            each(cooling("cast(1)")),
            each(cooling("cast(2)", "aim"), f"invert: {{{cooling('cast(1)')}}}"),
            "cast aim",
        ),
        (cooling("check: now < 5", "fire"), cooling("check: now > 0", "fire(3)"), ""),
        (cooling("aim", "fire", name="A"), cooling("aim", "heal", name="A"), ""),
        (cooling("fire(1)"), each(cooling("heal"), cooling("fire(2)")), "heal"),
        ("use: spell('fire')", each("use: spell('heal')", "use: spell('fire')", "do: aim"), "cast aim"),
    ],
)
def test_what_a_node_remembers_stays_with_its_work(before, after, expected):
    assert done_after(before, after) == expected


def test_a_deadline_does_not_pass_to_another_action():
    agent = spawn("tree: {timeout: 2, child: {do: B}}", B="R", C="R")
    assert ticks(agent, 2) == "RR"
    agent.tree.reload(text="tree: {timeout: 2, child: {do: C}}")
    assert ticks(agent, 3) == "RRF"
