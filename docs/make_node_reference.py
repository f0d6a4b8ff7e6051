"""Writes docs/nodes.md and its pictures from the table of kinds: `python docs/make_node_reference.py`."""

from pathlib import Path

import bt_critters as bt
from bt_critters.language.kinds import COMMON, Field, Form, NodeKind, standard_kinds

DOCS = Path(__file__).parent

SECTIONS = {
    "condition": "Conditions",
    "action": "Actions",
    "constant": "Constants",
    "sequence": "Sequences",
    "selector": "Selectors",
    "parallel": "In parallel",
    "choice": "Choices",
    "decorator": "Decorators",
    "subtree": "Subtrees",
}

EXAMPLES = {
    "check": """
blackboard: {health: 100}
tree:
  sequence:
    - check: health < 20
    - do: flee
""",
    "wait_until": """
blackboard: {door_open: false}
tree:
  sequence:
    - do: knock
    - wait_until: door_open
    - do: enter
""",
    "set": """
blackboard: {ammo: 0, reloads: 0}
tree:
  set: ammo = 6; reloads += 1
""",
    "do": """
blackboard: {waypoint: 0}
tree:
  do: walk_to(waypoint, speed=2)
""",
    "wait": """
tree:
  sequence:
    - do: light_fuse
    - wait: 2.5
    - do: explode
""",
    "success": """
tree:
  selector:
    - do: pick_up_coin
    - success
""",
    "failure": """
tree:
  sequence:
    - do: report_fault
    - failure
""",
    "running": """
tree:
  sequence:
    - do: lie_down
    - running
""",
    "sequence": """
blackboard: {hunger: 0}
tree:
  sequence:
    - check: hunger > 70
    - do: walk_to_kitchen
    - do: eat_until_full
""",
    "reactive_sequence": """
blackboard: {battery: 100}
tree:
  reactive_sequence:
    - check: battery > 10
    - do: mow_lawn
""",
    "ordered_sequence": """
tree:
  ordered_sequence:
    - do: aim
    - do: fire
    - do: reload
  terminal: loop
""",
    "random_sequence": """
tree:
  random_sequence:
    - do: search_attic
    - do: search_cellar
""",
    "selector": """
tree:
  selector:
    - do: open_door
    - do: pick_lock
    - do: break_door
""",
    "reactive_selector": """
blackboard: {health: 100, enemy_near: false}
tree:
  reactive_selector:
    - {when: health < 20, do: flee}
    - {when: enemy_near, do: attack}
    - do: patrol
""",
    "ordered_selector": """
tree:
  ordered_selector:
    - do: shoot
    - do: throw_knife
    - do: punch
""",
    "random_selector": """
tree:
  random_selector:
    - {weight: 3, do: whistle}
    - {weight: 1, do: yawn}
""",
    "round_robin": """
tree:
  round_robin:
    - do: clear_map
    - do: spin
    - do: back_up
""",
    "rules": """
critter: {species: grazer}
tree:
  rules:
    - {when: ahead(1) < -1, do: eat}
    - {when: ahead(1) == 0, do: forward}
    - do: left
""",
    "parallel": """
tree:
  parallel:
    - do: scan_for_exit
    - do: wander
  successes: 1
""",
    "if": """
blackboard: {raining: false}
tree:
  if: raining
  then: {do: shelter}
  else: {do: harvest}
""",
    "switch": """
blackboard: {order: hold}
tree:
  switch: order
  cases:
    charge: {do: attack}
    retreat: {do: flee}
  default: {do: stand_guard}
""",
    "utility": """
blackboard: {hunger: 0.0, fatigue: 0.0}
tree:
  utility:
    - {score: hunger, do: eat}
    - {score: fatigue * 2, do: sleep}
    - {score: 0.3, do: work}
  margin: 0.1
""",
    "brain": """
blackboard: {danger: 0.0}
tree:
  brain:
    inputs: [danger]
    outputs: [hide, graze]
    connections:
      danger -> hide: 2
      danger -> graze: -1
  choose:
    hide: {do: hide}
    graze: {do: graze}
""",
    "invert": """
tree:
  invert: {do: see_enemy}
""",
    "force_success": """
tree:
  force_success: {do: wave}
""",
    "force_failure": """
tree:
  force_failure: {do: log_attempt}
""",
    "once": """
tree:
  once: {do: calibrate}
""",
    "repeat": """
tree:
  repeat: 3
  child: {do: knock}
""",
    "retry": """
tree:
  retry: 5
  child: {do: grasp}
""",
    "while": """
blackboard: {logs: 4}
tree:
  while: logs > 0
  child: {do: chop}
""",
    "for_each": """
blackboard: {rooms: [1, 4, 7]}
tree:
  for_each: room in rooms
  child: {do: clean(room)}
""",
    "delay": """
tree:
  delay: 0.5
  child: {do: react}
""",
    "timeout": """
tree:
  timeout: 30
  child: {do: dock}
""",
    "cooldown": """
tree:
  cooldown: 8
  child: {do: cast_fireball}
""",
    "every": """
tree:
  every: 1
  child: {do: plan_path}
""",
    "finally": """
blackboard: {job: 0}
tree:
  sequence:
    - do: claim(job)
    - do: carry(job)
  finally: {do: release(job)}
""",
    "fail_on": """
tree:
  selector:
    - do: upload
      fail_on: [ConnectionError, TimeoutError]
    - do: keep_for_later
""",
    "on": """
events:
  damaged: {amount: int}
tree:
  reactive_selector:
    - on: damaged(amount)
      child: {do: flinch(amount)}
    - do: work
""",
    "wait_for": """
blackboard: {table: 0}
events:
  called: {table: int}
tree:
  sequence:
    - wait_for: called(table)
    - do: serve(table)
""",
    "send": """
events:
  whistle: {}
tree:
  send: whistle
  to: shared
""",
    "pick": """
blackboard:
  pos: {type: vec2}
  team: 0
  target: {type: agent}
tree:
  pick: target in near(12)
  where: target.team != team
  by: -distance(pos, target.pos)
""",
    "use": """
subtrees:
  fetch:
    params: [item]
    tree:
      sequence:
        - do: find(item)
        - do: pick_up(item)
tree:
  sequence:
    - use: fetch('cup')
    - do: pour
""",
}

INTRODUCTION = """\
<!-- Written by make_node_reference.py from the table of kinds. Edit those, then run it. -->
# Nodes

A node is a mapping with one key that gives its kind. [Writing a tree](language.md) has the rules that all
nodes share. Any node may also have [`finally`](#finally), [`fail_on`](#fail_on) and these keys:
"""


def page() -> str:
    parts = [INTRODUCTION, "".join(map(_item, COMMON)), _contents()]
    for family, title in SECTIONS.items():
        parts += [f"## {title}\n", *map(_entry, _shown(family))]
    imported = filter(is_for_imported_trees, standard_kinds().values())
    items = "".join(f"- `{kind.name}`: {kind.summary}\n" for kind in imported)
    return "\n".join([*parts, "## For imported trees\n", items])


def is_for_imported_trees(kind: NodeKind) -> bool:
    return kind.lower.__module__.startswith("bt_critters.bridges.")


def _shown(family: str) -> list[NodeKind]:
    return [
        kind
        for kind in standard_kinds().values()
        if kind.family == family and not is_for_imported_trees(kind)
    ]


def _contents() -> str:
    rows = (
        f"| {title} | {', '.join(f'[`{kind.name}`](#{kind.name})' for kind in _shown(family))} |\n"
        for family, title in SECTIONS.items()
    )
    return "| Family | Kinds |\n|---|---|\n" + "".join(rows)


def _entry(kind: NodeKind) -> str:
    # The example shows the kind's own value, and its `child`.
    items = [_item(field) for field in kind.options if field.key != "child"]
    items += [_item(field, " on each child") for field in kind.child_options]
    words = kind.fields[kind.name].words
    parts = [
        f"### {kind.name}\n",
        f"{kind.summary}{f' It takes {_form(kind.fields[kind.name])}.' if words else ''}\n",
        *(["".join(items)] if items else []),
        f"```yaml{EXAMPLES[kind.name]}```\n",
        f"![Diagram](images/nodes/{kind.name}.svg)\n",
    ]
    return "\n".join(parts)


def _item(field: Field, where: str = "") -> str:
    return f"- `{field.key}`{where} ({_form(field)}{'; required' * field.required}): {field.description}\n"


def _form(field: Field) -> str:
    words = [f"`{word}`" for word in field.words]
    if field.form is Form.NUMBERS:
        return f"a mapping of {', '.join(words)} to numbers"
    return " or ".join(words if words and field.form is Form.TEXT else [field.form.value, *words])


def main() -> None:
    (DOCS / "nodes.md").write_text(page(), encoding="utf-8")
    (DOCS / "images" / "nodes").mkdir(parents=True, exist_ok=True)
    for name in EXAMPLES.keys() & standard_kinds().keys():
        bt.loads(EXAMPLES[name]).draw(
            DOCS / "images" / "nodes" / f"{name}.svg", title=False, legend=False, brains=True
        )


if __name__ == "__main__":
    main()
