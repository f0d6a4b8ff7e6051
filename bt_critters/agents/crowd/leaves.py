"""Calling vectorized leaves: their arguments as arrays, and checks on what they answer."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import ndarray

from bt_critters.agents.rows.arrays import (
    DTYPES,
    Array,
    Ids,
    as_array,
    describe,
    fitted,
    label_numbers,
    label_texts,
)
from bt_critters.agents.rows.requests import constant_arguments, is_truth_test, split_keywords
from bt_critters.compiler.columns import Labels, form_of
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.life_cycle import to_status
from bt_critters.compiler.native.ticking import STATUS_FIX
from bt_critters.compiler.python.host_objects import truth_of
from bt_critters.compiler.requests import Argument, Request, VariableItems
from bt_critters.compiler.values import Const
from bt_critters.language.variables import BOOL, FLOAT, INT, TEXT, Type

_INT64 = DTYPES[INT]


class VectorizedCall:
    """One node's call of a vectorized action or query. Its arguments are in rows of `arguments`."""

    def __init__(self, request: Request, labels: Labels, arguments: Array, answers: Array) -> None:
        assert request.leaf is not None
        self.site = request.site
        self._request, self._labels, self._cells = request, labels, arguments
        self._answers = answers
        self._answer_cells: Any = answers.data
        self._leaf, self._function, self._result = request.leaf, request.leaf.target.function, request.result
        self._constants = constant_arguments(request)

    def answer(self, crowd: object, ids: Ids) -> None:
        """Call the leaf and fill in `answers`. Machine code checks that an action's are statuses."""
        count = len(ids)
        if self._constants is not None:
            answer = self._function(crowd, ids, *self._constants)
        else:
            positional, named = split_keywords(self._request, self._arguments(ids))
            answer = self._function(crowd, ids, *positional, **named)
        if self._result is not None:
            self._answers[:count] = self._values(answer, count, self._result)
            return
        if type(answer) is ndarray and answer.dtype is _INT64:
            # A memoryview checks the shape and copies in less time than NumPy takes to do either.
            try:
                self._answer_cells[:count] = answer
                return
            except ValueError:
                pass
        self._answers[:count] = self._statuses(answer, count)

    def _statuses(self, answer: Any, count: int) -> Any:
        if type(answer) is not ndarray or answer.shape != (count,):
            if answer is None or isinstance(answer, int) or not as_array(answer).ndim:
                return int(to_status(answer))
            answer = self._shaped(answer, count)
        if answer.dtype.kind not in "biu":
            raise ValueFault(f"`{self._leaf.name}` answered {describe(answer)}, not statuses", STATUS_FIX)
        return answer

    def _arguments(self, ids: Ids) -> list[Any]:
        values = [self._argument(argument, ids) for argument in self._request.arguments]
        for value, argument in zip(values, self._request.arguments, strict=True):
            if isinstance(argument, VariableItems):
                # It is a copy, so a write to it would be lost.
                value.flags.writeable = False
        return values

    def _argument(self, argument: Argument, ids: Ids) -> Any:
        """A constant stays as it is. Anything else has one value, or one row of items, for each member."""
        if isinstance(argument, Const):
            return argument.value
        if isinstance(argument, list):
            items = [self._argument(item, ids) for item in argument]
            if all(isinstance(item, Const) for item in argument):
                return items
            return np.stack(np.broadcast_arrays(*items), axis=1)
        form = form_of(argument.type)
        assert form is not None
        rows = self._cells[argument.number :]
        cells = (
            rows[0][ids] if form.length is None else np.stack([row[ids] for row in rows[: form.length]], 1)
        )
        if form.cell == TEXT:
            return label_texts(cells, self._labels)
        return cells != 0 if form.cell == BOOL else cells.view(DTYPES[form.cell])

    def _shaped(self, answer: Any, count: int) -> Array:
        answers = as_array(answer)
        if answers.shape not in ((count,), ()):
            message = f"`{self._leaf.name}` answered {describe(answers)} for {count:,} ids"
            raise ValueFault(
                message, "give one answer for each of `ids`, as in `column[ids]`, or one for all"
            )
        return answers

    def _values(self, answer: Any, count: int, result: Type) -> Array:
        answers = self._shaped(answer, count)
        if self._request.is_compared:
            texts = np.asarray(answer, object)
            return np.array([*map(self._labels.compared, texts.flat)]).reshape(texts.shape)
        if result == TEXT:
            return label_numbers(answers, self._labels)
        if answers.dtype.kind not in "biuf":
            fix = "return numbers or bools; for text, annotate the leaf with `-> str`"
            raise ValueFault(f"`{self._leaf.name}` answered {describe(answer)}", fix)
        if is_truth_test(self._leaf, result):
            if not answers.ndim:
                return np.array(truth_of(answer, self._leaf.name))
            return answers.astype(bool, copy=False)
        values = fitted(answers, DTYPES[result])
        return values.view(np.int64) if result == FLOAT else values
