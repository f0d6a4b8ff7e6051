"""The keys of a scenario file. docs/checking.md says what each means."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, model_validator

from bt_critters.language.time import MAX_TIME

FORMAT_VERSION = 1
MAX_TICKS = 1_000_000

_WHEN_BLANK: dict[str, object] = {
    "actions": [],
    "halted": [],
    **{key: {} for key in ("set", "answers", "values", "context", "expect", "variables", "nodes")},
}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _word(value: Any) -> Any:
    if isinstance(value, bool):
        return "success" if value else "failure"
    return value.lower() if isinstance(value, str) else value


def _spelt_out(value: Any) -> Any:
    return value if isinstance(value, dict) else {"answer": value}


def _by_name(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError("write it as `name: value` pairs, such as {health: 10}")
    return value


ByName = Annotated[dict[str, Any], BeforeValidator(_by_name)]
StatusWord = Annotated[Literal["success", "failure", "running"], BeforeValidator(_word)]
Calls = Annotated[list[str], BeforeValidator(_listed)]


class _Model(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, written: Any) -> Any:
        """The format's own keys may be in any case, and one with nothing after it is empty."""
        if not isinstance(written, dict):
            raise ValueError(f"write a mapping, with keys from: {', '.join(cls.model_fields)}")
        spelt = {key: key.lower() if key.lower() in cls.model_fields else key for key in written}
        folded = {
            spelt[key]: _WHEN_BLANK.get(spelt[key]) if value is None else value
            for key, value in written.items()
        }
        if len(folded) < len(written):
            raise ValueError("two of its keys differ only in case; remove one")
        return folded


class Reply(_Model):
    """What an action answers on one call, and what it writes as it does."""

    answer: StatusWord = "success"
    set: ByName = {}


Replies = Annotated[
    list[Annotated[Reply, BeforeValidator(_spelt_out)]], BeforeValidator(_listed), Field(min_length=1)
]


class Setting(_Model):
    """What the file, a scenario or a step puts in place. It holds until a later one changes it."""

    set: ByName = {}
    answers: dict[str, Replies] = {}
    values: ByName = {}
    context: ByName = {}
    dt: Annotated[float, Field(ge=0, le=MAX_TIME)] | None = None


class Expectation(_Model):
    status: Annotated[list[StatusWord], BeforeValidator(_listed), Field(min_length=1)] | None = None
    actions: Calls | None = None
    halted: Calls | None = None
    variables: ByName = {}
    nodes: dict[str, Annotated[Literal["success", "failure", "running", "idle"], BeforeValidator(_word)]] = {}


class Step(Setting):
    halt: StrictBool = False
    ticks: Annotated[int, Field(ge=0, le=MAX_TICKS)] | None = None
    expect: Expectation = Expectation()

    @property
    def tick_count(self) -> int:
        """By default, one tick for each expected status."""
        return self.ticks if self.ticks is not None else len(self.expect.status or [None])


class Scenario(Setting):
    name: str
    seed: int = 0
    steps: Annotated[list[Step], Field(min_length=1)]


class Content(Setting):
    format: int = FORMAT_VERSION
    tree: str | None = None
    scenarios: Annotated[list[Scenario], Field(min_length=1)]
