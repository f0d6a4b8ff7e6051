"""Definitions of every kind of node, full of text that YAML likes to misread. They need not run."""

from dataclasses import replace

from hypothesis import strategies as st

from bt_critters.language.data import checked_data
from bt_critters.language.events import EventType
from bt_critters.language.expressions import parse_expression
from bt_critters.language.kinds import Form, standard_kinds
from bt_critters.language.nodes import Case, CritterHeader, Definition, Node, Subtree, spell
from bt_critters.language.variables import TYPE_NAMES, declare, declare_enum
from bt_critters.language.yaml.nodes import parse_field

TRAPS = [
    "", " ", "no", "on", "NULL", "~", "True", "010", "1e3", ".inf", "-", "- a", "-a", "--- a", "...", "? a",
    "a:", "a: b", "a #b", "#", "!x", "&x", "*x", "|", ">", "%", "@", "`", "'", '"', "[", "a, b", "{}", "f(",
    "<<", "=", "a\nb", "a\n", "\ta", "\r", "\\", "\x00", "\x85", "\xa0", "\u2028", "\ufeff", "é", "蟹", "🦀",
    "k" * 1100,
]  # fmt: skip
texts = st.sampled_from(TRAPS) | st.text(max_size=6)
names = st.sampled_from(["a", "on", "no", "été", "Speed", "tree", "params", "type"])
ints = st.integers(-(2**63), 2**63 - 1)
floats = st.floats(allow_nan=False)
scalars = st.none() | st.booleans() | ints | floats | texts
lists = st.recursive(scalars, lambda item: st.lists(item, max_size=3), max_leaves=4)
data = lists | st.dictionaries(texts.filter(lambda text: len(text) < 100), lists, max_size=2)

literals = st.sampled_from(TRAPS).map(repr)
expressions = (
    st.sampled_from(["a", "-1", "- a", "1e3", "010", "true", "[1, 2]", "a[0] < 2", "1 if a else 2", "a # b"])
    | literals
    | literals.map("a == {}".format)
)
WRITTEN = {
    Form.ASSIGNMENTS: literals.map("a = {}; b[0] += 1".format),
    Form.CALL: st.sampled_from(["go", "no", "Legs.walk", "go(1, to=2)"]) | literals.map("say({})".format),
    Form.LOOP: st.sampled_from(["x in a", "x in [1, 2]"]),
    Form.FLAG: st.sampled_from(["true", "false"]),
    Form.TEXT: texts,
}
KINDS = [kind for kind in standard_kinds().values() if kind.form is not Form.BRAIN]
CHILDLESS = [kind for kind in KINDS if kind.family in ("condition", "action", "constant")]


@st.composite
def nodes(draw, kind=None, inherited=(), depth=2):
    kind = kind or draw(st.sampled_from(KINDS if depth > 0 else CHILDLESS))
    child = nodes(None, kind.child_options, depth - 1)
    fields = {}
    for field in (*kind.fields.values(), *inherited):
        if field.form is Form.NOTHING or not (field.required or draw(st.booleans())):
            continue
        if field.form is Form.NODE:
            fields[field.key] = draw(child)
        elif field.form is Form.NODES:
            fields[field.key] = tuple(draw(st.lists(child, max_size=2)))
        elif field.form is Form.CASES:
            values = draw(st.lists(scalars, max_size=2, unique_by=(spell, lambda value: value)))
            fields[field.key] = tuple(Case(value, draw(child)) for value in values)
        elif field.form is Form.NAMES:
            fields[field.key] = checked_data(field, draw(st.lists(names, min_size=1, max_size=2)), None)
        elif field.form is Form.NUMBERS:
            amounts = st.dictionaries(st.sampled_from(field.words), st.sampled_from([0, 2, 0.5, 1e-7, 1e30]))
            fields[field.key] = checked_data(field, draw(amounts), None)
        else:
            written = st.sampled_from(field.words) if field.words else WRITTEN.get(field.form, expressions)
            fields[field.key] = parse_field(field, draw(written), None)
    return Node(kind, fields)


@st.composite
def variables(draw):
    typed = (
        st.tuples(data, st.sampled_from([None, "object"]))
        | st.tuples(
            st.lists(st.integers(0, 9), max_size=2), st.sampled_from(["list", "list[int]", "list[float]"])
        )
        | st.tuples(texts, st.just("text"))
    )
    drawn = draw(st.dictionaries(names, st.tuples(typed, st.lists(texts, max_size=2)), max_size=3))
    declared = {name: declare(name, *stated, labels) for name, (stated, labels) in drawn.items()}
    declared |= {name: draw(enums(name, with_default=True)) for name in draw(st.sets(names, max_size=1))}
    declared |= {name: declare(name, [1.5, -2], "vec2") for name in draw(st.sets(names, max_size=1))}
    return {name: replace(each, was=draw(st.just("") | names)) for name, each in declared.items()}


@st.composite
def enums(draw, name, with_default=False):
    labels = draw(st.lists(texts.filter(str.strip), min_size=1, max_size=3, unique=True))
    return declare_enum(name, labels, draw(st.sampled_from(labels)) if with_default else None, None)


@st.composite
def events(draw, name):
    def field(key):
        return enums(key) | st.sampled_from([*TYPE_NAMES]).map(lambda stated: declare(key, None, stated))

    return EventType(name, {key: draw(field(key)) for key in sorted(draw(st.sets(names, max_size=2)))})


@st.composite
def definitions(draw):
    params = st.dictionaries(names, st.none() | lists.map(repr).map(parse_expression), max_size=3)
    subtrees = {
        name: Subtree(name, draw(params), draw(nodes(depth=0)), None, draw(variables()))
        for name in draw(st.sets(names, max_size=2))
    }
    species = st.sampled_from(["no", "010", "Red: #2", "é"])
    critter = st.none() | st.builds(CritterHeader, species, st.integers(7, 20), posture=st.integers(0, 99))
    return Definition(
        draw(texts),
        draw(nodes(depth=1)),
        draw(variables()),
        draw(variables()),
        subtrees,
        draw(critter),
        draw(texts),
        {name: draw(events(name)) for name in sorted(draw(st.sets(names | st.just("go"), max_size=2)))},
        draw(st.dictionaries(names, variables(), max_size=1)),
    )
