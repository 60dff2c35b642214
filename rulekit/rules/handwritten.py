"""Rules typed into a TOML file, for instance from the literature."""

import re
from dataclasses import dataclass
from math import isfinite
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from rulekit.rules.rule import Condition, Op, Rule

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_BOUND = re.compile(rf"([^<>=]+?)\s*(<=|>=|<|>)\s*({_NUMBER})")
_LEVELS = re.compile(r"([^<>={}]+?)\s+in\s*\{([^{}]*)\}")


@dataclass(frozen=True)
class WrittenRule:
    """A rule, with the name and the source that its author gave it."""

    rule: Rule
    name: str = ""
    source: str = ""


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Condition(_Table):
    variable: Annotated[str, Field(min_length=1)]
    op: Op
    value: Any

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, written: Any) -> Any:
        if not isinstance(written, str):
            return written
        if bound := _BOUND.fullmatch(written.strip()):
            return {"variable": bound[1], "op": bound[2], "value": float(bound[3])}
        if listed := _LEVELS.fullmatch(written.strip()):
            words = [word.strip().strip("'\"") for word in listed[2].split(",")]
            levels = [float(word) if re.fullmatch(_NUMBER, word) else word for word in words]
            levels = [] if "" in levels else levels
            return {"variable": listed[1], "op": "in", "value": levels}
        raise ValueError(f"write {written!r} as one condition, like 'age >= 80' or 'sex in {{2}}'")

    @model_validator(mode="after")
    def _value_suits_op(self) -> Self:
        check_value(self.op, self.value)
        return self


class _Rule(_Table):
    label: str | bool | int | FiniteFloat
    conditions: Annotated[list[_Condition], Field(min_length=1)]
    name: str = ""
    source: str = ""

    def as_rule(self) -> Rule:
        parts = [Condition(part.variable, part.op, part.value) for part in self.conditions]
        return Rule(tuple(parts), self.label)

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        conditions = self.as_rule().conditions
        no_level = any(part.op == "in" and not part.value for part in conditions)
        if no_level or any(map(_leave_no_room, conditions, conditions[1:])):
            raise ValueError("its conditions can never all hold")
        return self


class _File(_Table):
    rule: Annotated[list[_Rule], Field(min_length=1)]


def read_written(document: dict[str, Any]) -> tuple[WrittenRule, ...]:
    """Return the ``[[rule]]`` tables of parsed TOML. A typo raises pydantic's ValidationError."""
    tables = _File.model_validate(document).rule
    return tuple(WrittenRule(table.as_rule(), table.name, table.source) for table in tables)


def check_value(op: Any, value: Any) -> None:
    """Refuse a condition's value, as read from a file, that does not suit its operator."""
    if op == "in":
        levels = value if isinstance(value, list) else []
        if not levels or not all(isinstance(x, str | bool) or _is_number(x) for x in levels):
            raise ValueError("'in' needs a list of levels")
    elif not _is_number(value):
        raise ValueError(f"{op!r} needs a number")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and isfinite(value)


def _leave_no_room(lower: Condition, upper: Condition) -> bool:
    if lower.variable != upper.variable or (lower.op[0], upper.op[0]) != (">", "<"):
        return False
    is_closed = (lower.op, upper.op) == (">=", "<=")
    return bool(lower.value > upper.value if is_closed else lower.value >= upper.value)
