"""The keys of a scenario file. docs/testing-reference.md says what each means."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, model_validator

from bt_critters.language.time import MAX_TIME

FORMAT_VERSION = 1
MAX_TICKS = 1_000_000
DEFAULT_PATIENCE = 1_000

_WHEN_BLANK: dict[str, object] = {
    "actions": [],
    "halted": [],
    **{key: {} for key in ("set", "answers", "values", "context", "expect", "variables", "nodes", "inputs")},
    **{key: [] for key in ("promises", "scenarios", "send")},
}
_FORMS_OF_PROMISE = ({"never"}, {"always"}, {"whenever", "then"}, {"possibly"})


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


def _with_ranges(value: Any) -> Any:
    """A bare name, or the word `any`, leaves the value open."""
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return dict.fromkeys(value)
    if isinstance(value, dict) and all(isinstance(it, list | None) or it == "any" for it in value.values()):
        return {name: span if isinstance(span, list) else None for name, span in value.items()}
    raise ValueError("give each a range, its values or `any`, as in {health: [0, 100], mood: [calm, angry]}")


Condition = Annotated[str, BeforeValidator(lambda it: str(it).lower() if isinstance(it, bool) else it)]
Conditions = Annotated[list[Condition], BeforeValidator(_listed)]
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

    @property
    def as_written(self) -> object:
        return self.model_dump() if self.set else self.answer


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
    send: Annotated[list[str | dict[str, ByName]], BeforeValidator(_listed)] = []
    ticks: Annotated[int, Field(ge=0, le=MAX_TICKS)] | None = None
    until: Condition | None = None
    never: Conditions = []
    expect: Expectation = Expectation()

    @property
    def tick_count(self) -> int:
        """By default, one tick for each expected status. With `until`, this is the most."""
        if self.ticks is not None:
            return self.ticks
        return len(self.expect.status or [None]) if self.until is None else DEFAULT_PATIENCE


class Scenario(Setting):
    name: str
    seed: int = 0
    never: Conditions = []
    steps: Annotated[list[Step], Field(min_length=1)]


class Promise(_Model):
    """What must hold after each tick: `never`, `always`, `possibly`, or `whenever` with `then`."""

    name: str | None = None
    never: Condition | None = None
    always: Condition | None = None
    whenever: Condition | None = None
    within: Annotated[int, Field(ge=1, le=MAX_TICKS)] = 1
    then: Condition | None = None
    possibly: Condition | None = None

    @property
    def conditions(self) -> dict[str, str]:
        keys = ("never", "always", "whenever", "then", "possibly")
        return {key: text for key in keys if (text := getattr(self, key)) is not None}

    @property
    def title(self) -> str:
        return self.name or " ".join(f"{key} {text}" for key, text in self.conditions.items())

    @model_validator(mode="after")
    def _has_one_form(self) -> Promise:
        is_timed = "within" in self.model_fields_set
        if self.conditions.keys() not in _FORMS_OF_PROMISE or (is_timed and self.whenever is None):
            raise ValueError("give it one of `never`, `always`, `possibly`, or `whenever` with `then`")
        return self


def is_range(span: list[Any]) -> bool:
    """Under `inputs`, two numbers are the lowest and the highest value. Any other list has all the values."""
    return len(span) == 2 and all(type(end) in (int, float) for end in span)


class Content(Setting):
    format: int = FORMAT_VERSION
    tree: str | None = None
    main: str | None = None
    inputs: Annotated[dict[str, list[Any] | None], BeforeValidator(_with_ranges)] | None = None
    promises: list[Promise] = []
    scenarios: list[Scenario] = []
