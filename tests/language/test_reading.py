import pytest

import bt_critters as bt

HEAD = "blackboard: {health: 1, alert: false, mem: [0], mood: calm}\ntree:\n  "


@pytest.mark.parametrize(
    ("node", "column", "cause", "fix"),
    [
        ("sequense: []", 3, "unknown kind of node `sequense`", "did you mean `sequence`"),
        ("check: 1 < helth", 14, "unknown variable `helth`", "did you mean `health`"),
        ("{check: alert, do: f}", 18, "two kinds, `check` and `do`", "list item of its own"),
        ("{do: f, do: f}", 11, "duplicate key `do`", "remove one"),
        ("do: flea", 7, "no leaf named `flea`", "did you mean `flee`"),
        ("do: flee(1, 2)", 7, "wrong arguments", "flee(agent, speed)"),
        ("do: flee(sped=1)", 7, "wrong arguments", "flee(agent, speed)"),
        ("{do: f(a, b)}", 11, "ends the value at this comma", "in quotes"),
        ("{check: mem[7] > 3}", 14, "this `[`", "in quotes"),
        ("check: ! alert", 10, "as a tag", "write `not`"),
        ("check: !alert", 10, "as a tag", "write `not`"),
        ("set: health += 0.5", 8, "fraction would be lost", "float default"),
        ("set: health = 0.5", 8, "fraction would be lost", "float default"),
        ("set: health = mood", 8, "text where an int is needed", "value of that type"),
        ("set: health == 1", 8, "assigns nothing", "name = value"),
        ("set: now = 1", 8, "cannot be assigned to", "assign to a variable"),
        ("check: health = 1", 17, "cannot read", "compare with `==`"),
        ("check: alert && alert", 17, "cannot read", "write `and`"),
        ("check: mood == angry", 18, "unknown variable `angry`", "'angry' for text"),
        ("check: flee", 10, "is a leaf", "write `flee()`"),
        ("check: mood < 3", 10, "have no order", "like with like"),
        ("check: context.__class__", 10, "private", "do not start with `_`"),
        ("check: context.kill()", 10, "cannot call methods", "Python leaf"),
        ("check: '{x for x in mem}'", 11, "cannot use this piece of Python", "Python leaf"),
        ("check: 1 / 0", 10, "division by zero", "divisor"),
        ("check: 9 ** 9 ** 9", 10, "limit of a 64-bit int", "use a float"),
        ("wait: -1", 9, "duration must be from 0", "max(0"),
        ("wait: 2s", 9, "no unit", "such as 2"),
        ("repeat: {do: f}", 11, "does not take a node", "under `child:`"),
        ("repeat: 2", 3, "has no `child`", "add `child:`"),
        ("{repeat: -1, child: success}", 12, "cannot be negative", "0 or more"),
        ("{timeout: 2, chlid: success}", 16, "no key `chlid`", "did you mean `child`"),
        ("{do: f, score: 1}", 11, "no key `score`", "child of `utility`"),
        ("{parallel: [success], successes: 2}", 36, "is 2, of 1", "use 1 to 1"),
        ("{sequence: [], resume: yes}", 26, "cannot be `yes`", "true or false"),
        ("sequence: success", 13, "needs a list", "`- `"),
        ("- success", 3, "a list is not a node", "under `sequence:`"),
        ("sucess", 3, "not a node", "did you mean `success`"),
        ("do:flee", 3, "not a node", "with a space"),
        ("use: missing", 8, "no subtree named", "subtrees:"),
        ("\tsuccess", 3, "tab", "spaces"),
    ],
)
def test_a_mistake_gets_its_place_line_and_fix(node, column, cause, fix):
    with pytest.raises(bt.FileError) as raised:
        bt.loads(HEAD + node, {"flee": lambda agent, speed: None, "f": lambda agent: None})
    heading, line, caret, advice = str(raised.value).split("\n")
    assert heading.startswith(f"<text>:3:{column}: ")
    assert cause in heading
    assert (line.strip(), caret.index("^")) == (node.strip(), column + 3)
    assert fix in advice


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"# nothing yet\n", "empty"),
        (b"name: x", "no `tree`"),
        (b"sequence: []", "outside the tree"),
        (b"format: 2\ntree: success", "format 1, not 2"),
        (b"tree: success\n---\ntree: failure", "second YAML document"),
        (b"blackboard: {now: 1}\ntree: success", "already has a meaning"),
        (b"blackboard: {x: {type: int, default: 0.5}}\ntree: success", "does not fit"),
        (b"tree: !!python/object/apply:os.getcwd []", "tag"),
        (b"tree: \x00", "control character"),
        ("tree: success".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.yaml").write_bytes(content)
    with pytest.raises(bt.FileError, match=rf"bad\.yaml:\d+:\d+: .*{cause}"):
        bt.load(tmp_path / "bad.yaml")


def test_all_errors_come_at_once():
    with pytest.raises(bt.FileError) as raised:
        bt.loads("tree:\n  sequence:\n    - chek: 1\n    - {timeout: x, child: {check: y}}\n    - wait: z")
    assert [finding.position.line for finding in raised.value.findings] == [3, 4, 4, 5]


def test_a_tree_loads_without_leaves_but_does_not_run():
    tree = bt.loads("tree:\n  do: flee")
    with pytest.raises(bt.FileError, match="<text>:2:7: there is no leaf named `flee`"):
        tree.spawn()


def test_yamls_traps_do_not_reach_the_author():
    text = """
        blackboard: {on: 010, no: 1e3, answer: no, time: 1:30, padded: 0}
        tree: {switch: answer, cases: {no: {set: padded = 010 + on}}}"""
    agent = bt.loads(text).spawn()
    agent.tick()
    assert repr(dict(agent.blackboard)) == repr(
        {"on": 10, "no": 1000.0, "answer": "no", "time": "1:30", "padded": 20}
    )


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    clean = "blackboard:\n  sant\u00e9: true\ntree:\n  sequence:\n    - check: sant\u00e9\n    - success"
    messy = "\ufeff\r\nBlackboard:\r\n  sante\u0301: TRUE\r\n\r\nTREE:\r\n"
    messy += "  Sequence:\r\n    - Check:\tsant\u00e9 \r\n    - Success"
    (tmp_path / "tree.YAML").write_bytes(messy.encode())
    assert bt.load(tmp_path / "tree.YAML").definition == bt.loads(clean).definition


def test_control_characters_are_spelt_out_in_messages():
    with pytest.raises(bt.FileError) as raised:
        bt.loads('tree: {"\\e[31m": 1}')
    assert "\x1b" not in str(raised.value)


def test_includes_bring_subtrees_and_variables_from_their_own_folder(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/count.yaml").write_text("blackboard: {n: 1}\nparams: {by: 1}\ntree: {set: n += by}")
    (tmp_path / "lib/more.yaml").write_text("include: count.yaml\nsubtrees: {ten: {use: count(10)}}")
    (tmp_path / "main.yaml").write_text(
        "include: [lib/more.yaml, lib/count.yaml]\ntree: {sequence: [{use: ten}, {use: count}]}"
    )
    agents = [bt.load(tmp_path / name).spawn() for name in ("main.yaml", "lib/count.yaml")]
    assert [(agent.tick(), agent.blackboard.n) for agent in agents] == [(bt.SUCCESS, 12), (bt.SUCCESS, 2)]


def test_an_include_cycle_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("include: b.yaml\ntree: success")
    (tmp_path / "b.yaml").write_text("include: a.yaml")
    with pytest.raises(bt.FileError, match=r"b\.yaml:1:10: .*a\.yaml -> b\.yaml -> a\.yaml.*limit"):
        bt.load(tmp_path / "a.yaml")


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
SUBTREE_BOMB = "subtrees:\n  s0: success\n" + "".join(
    f"  s{n + 1}: {{sequence: [{{use: s{n}}}, {{use: s{n}}}]}}\n" for n in range(40)
)
SUBTREE_CHAIN = "subtrees:\n  s0: success\n" + "".join(f"  s{n + 1}: {{use: s{n}}}\n" for n in range(2000))
RUNAWAYS = {
    "aliases": (ALIAS_BOMB + "tree: success", "1,000,000 values"),
    "subtree bomb": (SUBTREE_BOMB + "tree: {use: s40}", "100,000 nodes"),
    "subtree chain": (SUBTREE_CHAIN + "tree: {use: s2000}", "100 levels"),
    "recursion": ("subtrees: {a: {use: b}, b: {use: a}}\ntree: {use: a}", "a -> b -> a"),
    "brackets": ("tree: " + "[" * 100_000, "210 levels"),
    "nodes": ("tree: " + "{invert: " * 150 + "success" + "}" * 150, "100 levels"),
    "signs": ("tree:\n  check: " + "-" * 5000 + "1", "limit of 100"),
    "sums": ("tree:\n  check: 1" + "+1" * 4000, "limit of 100"),
    "parentheses": ("tree:\n  check: " + "(" * 500 + "1" + ")" * 500, "limit of 100"),
    "text": ("tree:\n  check: " + "x" * 20_000, "10,000 characters"),
    "digits": ("tree:\n  check: " + "9" * 5000, "limit"),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_runaway_input_is_refused_with_its_limit(name):
    text, limit = RUNAWAYS[name]
    with pytest.raises(bt.FileError, match=limit):
        bt.loads(text)


def test_check_warns_of_a_critters_word_that_is_misspelt(tmp_path):
    (tmp_path / "slip.yaml").write_text(
        "critter: {}\ntree: {selector: [{when: nerby(0) < 0, do: foward}, {do: dance}]}"
    )
    assert [finding.fix for finding in bt.check(tmp_path / "slip.yaml")] == [
        "did you mean `nearby`?",
        "did you mean `forward`?",
    ]


def test_a_loading_warning_points_at_the_callers_line():
    with pytest.warns(bt.FileWarning) as caught:
        bt.loads("critter: {energy: 9999}\ntree: {do: wait}")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("```yaml\ntree: success\n```", "line 1 is a Markdown fence"),
        ("tree: success\n```", "line 2 is a Markdown fence"),
        ("tree:\n\xa0\xa0do: walk", "line 2 has a no-break space"),
        ("name:\xa0guard\ntree: success", "line 1 has a no-break space"),
        ("tree:\n  sequence:\n    -\xa0success", "line 3 has a no-break space"),
    ],
)
def test_what_pasting_leaves_is_named(text, cause):
    with pytest.raises(bt.FileError) as raised:
        bt.loads(text)
    assert raised.value.fix.count(cause) == 1


def test_a_reloading_warning_points_at_the_callers_line():
    tree = bt.loads("critter: {}\ntree: {do: wait}")
    with pytest.warns(bt.FileWarning) as caught:
        tree.reload(text="critter: {energy: 9999}\ntree: {do: wait}")
    assert caught[0].filename == __file__


def test_a_misspelt_use_of_a_parameter_is_offered_that_parameter():
    with pytest.raises(bt.FileError, match="did you mean `work`"):
        bt.loads("subtrees: {twice: {params: [work], use: Work}, dig: success}\ntree: {use: twice(dig)}")


def test_a_snapshot_is_not_taken_for_a_tree_from_a_later_release():
    with pytest.raises(bt.FileError, match="this is a snapshot file"):
        bt.loads('{"format": "bt-critters/snapshot", "version": 2, "tree": "guard"}')
