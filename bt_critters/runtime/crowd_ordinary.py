"""Serving one member at a time: its ordinary Python leaves, and the notes of its trace."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bt_critters.compiler.blame import point_at
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.life_cycle import to_status
from bt_critters.compiler.values import Const
from bt_critters.machine.opcodes import ANSWER
from bt_critters.machine.program import Program, Request
from bt_critters.model.status import Status
from bt_critters.runtime.requests import read_argument, serve

if TYPE_CHECKING:
    from bt_critters.runtime.crowd_member import Member


def ordinary_call(
    program: Program, request: Request, cells: memoryview, row_size: int
) -> Callable[[Member, int], None]:
    """A function that carries out this request, given a member and where its registers start in `cells`."""
    leaf, constants = request.leaf, constant_arguments(request)

    def note(member: Member, row: int) -> None:
        trace, registers = member._trace, cells[row : row + row_size]
        if trace is not None and len(trace) and trace.active:
            trace.note(request.event, *[read_argument(program, it, registers) for it in request.arguments])

    def any_leaf(member: Member, row: int) -> None:
        serve(program, request, member, cells[row : row + row_size], member._actions)

    if request.kind != "call" or leaf is None or leaf.style is not Style.FUNCTION or constants is None:
        return note if request.kind == "note" else any_leaf
    function = leaf.target

    def plain_action(member: Member, row: int) -> None:
        try:
            answer = function(member, *constants)
            cells[row + ANSWER] = answer if type(answer) is Status else to_status(answer)
        except ValueFault as fault:
            raise request.site.error(fault) from None
        except Exception as error:
            point_at(request.site, error, error.__traceback__)
            raise

    return plain_action


def constant_arguments(request: Request) -> tuple[Any, ...] | None:
    """The arguments, if they are the same for every member and are all passed by position."""
    constants = tuple(item.value for item in request.arguments if isinstance(item, Const))
    return constants if len(constants) == len(request.arguments) and not request.keywords else None
