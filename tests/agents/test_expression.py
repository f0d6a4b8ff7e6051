import pytest

import bt_critters as bt
from bt_critters.agents.expression import compile_expression
from bt_critters.base.errors import Source
from bt_critters.language.expressions import parse_expression
from bt_critters.language.variables import FLOAT, INT


def compiled(text, names, **functions):
    return compile_expression(parse_expression(text, Source("formula", text).at()), names, functions)


def test_names_hide_built_in_ones_and_may_be_dotted():
    evaluate = compiled("twice(now) + shared.n", {"now": FLOAT, "shared.n": INT}, twice=lambda x: 2 * x)
    assert [evaluate({"now": now, "shared.n": 1}) for now in (1.5, 4.0)] == [4.0, 9.0]


def test_faults_have_their_place_and_leave_it_usable():
    with pytest.raises(bt.FileError, match=r"formula:1:5: unknown variable `nn`"):
        compiled("1 / nn", {"n": INT})
    evaluate = compiled("1 / n", {"n": INT})
    with pytest.raises(bt.TickError, match=r"formula:1:1: .*division by zero"):
        evaluate({"n": 0})
    assert evaluate({"n": 4}) == 0.25
