import re
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bt_critters as bt
from bt_critters.critters.rules.parser import parse_program
from bt_critters.critters.rules.printer import print_rules
from bt_critters.critters.rules.syntax import MAX_CLAUSE_DEPTH, MAX_CLAUSE_SIZE
from bt_critters.critters.rules.trees import program_definition, program_of
from bt_critters.language.nodes import CritterHeader
from tests.critters.rules.strategies import arithmetic, programs


def load_rules(tmp_path, text):
    path = tmp_path / "critter.txt"
    path.write_text(text, encoding="utf-8")
    return bt.load(path)


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("1=1-->wait;", "1 = 1 --> wait;"),
        ("1 = 1 --> ;", "1 = 1 --> ;"),
        ("5mod3=2-->left;// no newline", "5 mod 3 = 2 --> left;"),
        ("1--2 = - -003 --> eat;", "1 - -2 = --3 --> eat;"),
        ("((1+2))*3 = 1+(2*3) --> bud;", "(1 + 2) * 3 = 1 + 2 * 3 --> bud;"),
        ("(1-2)-3 = 1-(2-3) --> mate;", "1 - 2 - 3 = 1 - (2 - 3) --> mate;"),
        ("-(2*3) = (-2)*3 --> grow;", "-(2 * 3) = -2 * 3 --> grow;"),
        ("{{1=1} or {2=2 and 3=3}} --> eat;", "1 = 1 or 2 = 2 and 3 = 3 --> eat;"),
        ("{1=1 or 2=2} and 3=3 --> eat;", "{1 = 1 or 2 = 2} and 3 = 3 --> eat;"),
        (
            "mem[4]>smell-->mem[6]:=1\nmem[7]:=PASS serve[2];",
            "ENERGY > smell --> POSTURE := 1 mem[7] := PASS serve[2];",
        ),
    ],
)
def test_printing_is_canonical(written, printed):
    assert print_rules(parse_program(written)) == printed + "\n"


@settings(max_examples=60)
@given(programs)
def test_a_program_survives_printing_compiling_and_yaml(program):
    assert parse_program(print_rules(program)) == program
    tree = bt.Tree(program_definition(program, CritterHeader("random", memsize=13)))
    assert program_of(tree.definition) == program
    with warnings.catch_warnings(action="ignore", category=bt.FileWarning):
        assert program_of(bt.loads(tree.to_yaml()).definition) == program


@settings(max_examples=40)
@given(programs)
def test_every_printed_bracket_is_needed(program):
    text, opened = print_rules(program), []
    for bracket in re.finditer(r"[({})]", text):
        if bracket[0] in "({":
            opened.append(bracket.start())
        else:
            start, end = opened.pop(), bracket.start()
            assert parse_program(text[:start] + text[start + 1 : end] + text[end + 1 :]) != program


def java_value(node):
    values = [java_value(part) for part in node.parts]
    exact = {
        "number": lambda: node.value,
        "negate": lambda a: -a,
        "+": lambda a, b: a + b,
        "-": lambda a, b: a - b,
        "*": lambda a, b: a * b,
        "/": lambda a, b: b and a // b,
        "mod": lambda a, b: b and a % b,
    }[node.word](*values)
    return (exact + 2**31) % 2**32 - 2**31


@settings(max_examples=60)
@given(arithmetic)
def test_compiled_arithmetic_is_32_bit_and_floored(expression):
    world = bt.CritterWorld(3, 3, manna=False)
    critter = world.add_critter(bt.loads(f"1 = 1 --> mem[7] := {print_rules(expression)} wait;"), 1, 1)
    world.step()
    assert critter.memory[7] == java_value(expression)


def test_rules_become_readable_nodes_at_their_places(tmp_path):
    text = (
        "// hungry\nnearby[0] < -1 --> eat;\nPASS = 1 and smell mod 10 != ENERGY\n  --> mem[7] := 1 serve[5];"
    )
    eat, serve = load_rules(tmp_path, text).definition.root.children
    assert (str(eat.when), eat.heading, eat.position[1:]) == ("nearby(0) < -1", "do: eat", (2, 1))
    assert str(serve.when) == "PASS == 1 and smell() % 10 != energy"
    assert [(step.heading, *step.position[1:]) for step in serve.children] == [
        ("set: mem[7] = 1", 4, 7),
        ("do: serve(5)", 4, 19),
    ]


@pytest.mark.parametrize(
    "tree",
    [
        "{selector: [{do: eat}]}",
        "{rules: [{do: eat}]}",
        "{rules: [{name: Eat, when: energy < 9, do: eat}]}",
        "{rules: [{when: not energy, do: eat}]}",
        "{rules: [{when: 1 < energy < 9, do: eat}]}",
        "{rules: [{when: abs(energy) > 1, do: eat}]}",
        "{rules: [{when: energy > 1, set: posture += 1}]}",
        "{rules: [{when: energy > 1, sequence: [{do: eat}, {do: left}]}]}",
        "{rules: [{when: energy > 1, sequence: [{when: size > 1, do: eat}]}]}",
    ],
)
def test_a_tree_that_says_more_than_rules_can_is_not_a_rule_program(tree):
    assert program_of(bt.loads(f"critter: {{}}\ntree: {tree}").definition) is None


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ("", "1:1", "no rules"),
        ("1 = 1 --> tag[3];", "1:11", "older edition's action"),
        ("TAG = 1 --> eat;", "1:1", "older edition's slot"),
        ("1 = 1 --> foward;", "1:11", "did you mean `forward`"),
        ("energy < 9 --> eat;", "1:1", "did you mean `ENERGY`"),
        ("1 == 1 --> eat;", "1:4", "single `=`"),
        ("1 = 1 -> eat;", "1:8", "arrow as `-->`"),
        ("1 = 1 && 2 = 2 --> eat;", "1:7", "write `and`"),
        ("5 % 2 = 1 --> eat;", "1:3", "write `mod`"),
        ("# hello\n1 = 1 --> eat;", "1:1", "comment with `//`"),
        ("/* hello */ 1 = 1 --> eat;", "1:1", "comment with `//`"),
        ("(1 = 1) --> eat;", "1:4", "group conditions with `{ }`"),
        ("1 = {2 + 3} --> eat;", "1:5", "group arithmetic with `( )`"),
        ("{2 + 3} = 1 --> eat;", "1:7", "group arithmetic with `( )`"),
        ("{1 = 1 --> eat;", "1:8", "close the `{` at line 1, column 1"),
        ("nearby(0) = 1 --> eat;", "1:7", "square brackets"),
        ("ahead[1 = 1 --> eat;", "1:9", "close the `[` at line 1, column 6"),
        ("1) = 1 --> eat;", "1:2", "remove it"),
        ("smell[1] = 1 --> eat;", "1:6", "no brackets"),
        ("1 < 2 < 3 --> eat;", "1:7", "cannot be chained"),
        ("ENERGY --> eat;", "1:8", "a comparison"),
        ("1 = 1 eat;", "1:7", "expected `-->`"),
        ("--> eat;", "1:1", "a condition"),
        ("1 = 1 --> mem[7] = 1;", "1:18", "assign with `:=`"),
        ("1 = 1 --> POSTURE = 1;", "1:19", "assign with `:=`"),
        ("1 = 1 --> eat left;", "1:15", "at most one action"),
        ("1 = 1 --> serve;", "1:16", "serve[...]"),
        ("1 = 1 --> eat // done\n", "1:14", "end the rule with `;`"),
        ("1 = 1 --> eat;;", "1:15", "second `;`"),
        ("1 = 2147483648 --> eat;", "1:5", "2147483647 or less"),
        ("1 = 1 \u2013> eat;", "1:7", "plain hyphens"),
        ("1 = 1 --> eat;\nsize: 2", "2:1", "move it above the rules"),
        ("size 2\n1 = 1 --> eat;", "1:1", "write `size: 2`"),
        ("size: 2\nenergy = 50\n1 = 1 --> eat;", "2:1", "write `energy: 50`"),
    ],
)
def test_a_syntax_error_gives_the_place_and_the_fix(tmp_path, text, place, advice):
    with pytest.raises(bt.FileError) as caught:
        load_rules(tmp_path, text)
    assert f"critter.txt:{place}: " in str(caught.value)
    assert advice in str(caught.value)


TOKENS = re.findall(r"[^ ]+", "1 mem ENERGY smell nearby [ ] ( ) { } + - * < = and or --> := ; eat : x \n //")


@given(
    st.lists(st.sampled_from(TOKENS), max_size=12), st.sampled_from(["", "1 = 1 --> ", "{1 = (1", "{1 = 1"])
)
def test_any_text_parses_or_gets_a_file_error(tokens, start):
    try:
        program = parse_program(start + " ".join(tokens))
    except bt.FileError as error:
        assert str(error).startswith("<text>:")  # noqa: PT017
    else:
        assert parse_program(print_rules(program)) == program


def balanced_sum(leaves):
    return (
        "2147483647"
        if leaves == 1
        else f"({balanced_sum(leaves // 2)} mod {balanced_sum(leaves - leaves // 2)})"
    )


@pytest.mark.parametrize(
    ("rule", "most"),
    [
        (lambda n: f"{'mem[' * n}1{']' * n} = 1 --> eat;", MAX_CLAUSE_DEPTH - 2),
        (lambda n: f"1 = 1 --> POSTURE := {'ahead[' * n}smell{']' * n};", MAX_CLAUSE_DEPTH - 2),
        (lambda n: f"1 = 1 --> serve[{'SIZE - (' * n}SIZE{')' * n}];", MAX_CLAUSE_DEPTH - 3),
        (
            lambda n: f"{'smell = 1 and {smell = 2 or ' * n}1 = SIZE{'}' * n} --> eat;",
            (MAX_CLAUSE_DEPTH - 3) // 2,
        ),
        (lambda n: f"1 = 1 --> serve[{balanced_sum(n)}];", MAX_CLAUSE_SIZE // 2),
    ],
)
def test_a_rule_at_the_limit_runs_and_converts_and_one_past_it_is_refused(rule, most):
    tree, world = bt.loads(rule(most)), bt.CritterWorld(3, 3)
    world.add_critter(tree, 1, 1)
    world.step()
    assert program_of(bt.loads(tree.to_yaml()).definition) == parse_program(rule(most))
    with pytest.raises(bt.FileError, match="over the limit"):
        bt.loads(rule(most + 1))


@pytest.mark.parametrize(
    "text",
    ["(" * 10**6, "1=1-->eat;" * 10**5, "-" * 20_000 + "1=1-->;", "9" * 10**5, "1mod" * 10**6],
    ids=lambda text: text[:9],
)
def test_huge_input_is_refused_by_a_limit(text):
    with pytest.raises(bt.FileError, match="limit"):
        parse_program(text)
