"""Rules and score cards typed into a TOML file, for instance from the literature."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise, product
from math import isfinite
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from rulekit.cohort.codebook import Codebook, Variable
from rulekit.cohort.vocabulary import vocabulary
from rulekit.rules.card import ScoreCard
from rulekit.rules.links import RiskRow, RiskTable
from rulekit.rules.rule import Condition, Op, Rule
from rulekit.task.outcome import PROGRESSED, STABLE
from rulekit.task.subsets import find_subset

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_BOUND = re.compile(rf"([^<>=]+?)\s*(<=|>=|<|>)\s*({_NUMBER})")
_CUT = re.compile(rf"\s*(>=|>)\s*({_NUMBER})\s*")
_LEVELS = re.compile(r"([^<>={}]+?)\s+in\s*\{([^{}]*)\}")


@dataclass(frozen=True)
class WrittenRule:
    """A rule, with the name and the source that its author gave it."""

    rule: Rule
    name: str = ""
    source: str = ""


class _Typed(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Condition(_Typed):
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


class _Rule(_Typed):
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


class _RuleList(_Typed):
    rule: Annotated[list[_Rule], Field(min_length=1)]


class _WrittenItem(_Typed):
    """Cuts leave no gap between bands, into which an age of 79.5 could fall."""

    variable: Annotated[str, Field(min_length=1)]
    label: str | None = None
    cuts: list[FiniteFloat | str] = []
    levels: list[Annotated[list[str | FiniteFloat], Field(min_length=1)]] = []
    points: list[Annotated[int, Field(ge=-1000, le=1000)]]

    def bands(self) -> list[tuple[Condition, ...]]:
        if self.levels:
            return [(Condition(self.variable, "in", levels),) for levels in self.levels]
        starts = [self._start(cut) for cut in self.cuts]
        ends = [replace(start, op="<" if start.op == ">=" else "<=") for start in starts]
        return [(ends[0],), *zip(starts, ends[1:], strict=False), (starts[-1],)]

    def _start(self, cut: float | str) -> Condition:
        if not isinstance(cut, str):
            return Condition(self.variable, ">=", cut)
        if bound := _CUT.fullmatch(cut):
            return Condition(self.variable, ">=" if bound[1] == ">=" else ">", bound[2])
        raise ValueError(f"write the cut {cut!r} as the number that starts a band, or like '> 140'")

    @model_validator(mode="after")
    def _bands_suit_points(self) -> Self:
        if bool(self.cuts) == bool(self.levels):
            raise ValueError("give either cuts or levels")
        bands = self.bands()
        if len(bands) != len(self.points):
            raise ValueError(f"it has {len(bands)} bands, so it needs {len(bands)} points")
        if any(_leave_no_room(*pair) for band in bands for pair in pairwise(band)):
            raise ValueError("its cuts must rise")
        levels = [level for band in self.levels for level in band]
        if len(set(levels)) < len(levels):
            raise ValueError("a level is in two bands")
        if not any(self.points):
            raise ValueError("none of its bands has points")
        return self


class _Risk(_Typed):
    points: Annotated[list[int], Field(min_length=2, max_length=2)]
    years: Annotated[FiniteFloat, Field(gt=0)] | None = None
    risk: Annotated[float, Field(ge=0, le=1)]


class WrittenCard(_Typed):
    """A card as a journal prints it. ``docs/saved-rules.md`` describes each key."""

    name: str
    source: str = ""
    notes: list[str] = []
    population: str = "people like those for whom it was published"
    where: list[str] = []
    subset: str | None = None
    dementia: Literal["ad", "any"] | None = None
    horizon: Annotated[FiniteFloat, Field(ge=0)] | None = None
    item: Annotated[list[_WrittenItem], Field(min_length=1)]
    risk: list[_Risk] = []

    def card(self) -> ScoreCard:
        classes = find_subset(self.subset).classes if self.subset else (STABLE, PROGRESSED)
        if len(classes) != 2:
            raise ValueError(f"a card needs a subset of two classes, and not {self.subset}")
        steps = {
            Rule(band, classes[-1]): points
            for item in self.item
            for band, points in zip(item.bands(), item.points, strict=True)
            if points
        }
        rows = tuple(
            RiskRow(row.points[0], row.points[1], row.years, row.risk) for row in self.risk
        )
        table = RiskTable(rows) if rows else None
        horizon = self._horizon() if table and self._horizon() in table.times else None
        return ScoreCard.of(steps, table, classes=classes, horizon=horizon)

    def codebook(self) -> Codebook:
        """Return each item's variable: the shared one of that name, or else what its bands say."""
        variables = {}
        for item in self.item:
            name = item.variable
            own = Variable(name, name, "nominal" if item.levels else "continuous")
            variable = vocabulary()[name].variable if name in vocabulary() else own
            variables[name] = replace(variable, label=item.label or variable.label)
        return variables

    def about(self) -> dict[str, Any]:
        about = self.model_dump(include={"name", "source", "notes", "where", "subset"})
        if self.dementia:
            about["dementia"] = self.dementia
        return about | {"horizon": self._horizon(), "written": True}

    def _horizon(self) -> float:
        if self.horizon is not None:
            return self.horizon
        usual = find_subset(self.subset).default_horizon if self.subset else 0.0
        years = {row.years for row in self.risk if row.years}
        return usual if usual in years or not years else max(years)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if len({item.variable for item in self.item}) < len(self.item):
            raise ValueError("a variable has two items")
        times = {row.years for row in self.risk}
        if None in times and len(times) > 1:
            raise ValueError("give years in every risk, or in none")
        for years, total in product(times, self.card().totals):
            limits = [row.points for row in self.risk if row.years == years]
            if (n := sum(low <= total <= high for low, high in limits)) != 1:
                when = f" at {years:g} years" if years else ""
                raise ValueError(f"a total of {total} has {n} risks{when}, and needs one")
        return self


def read_written(document: dict[str, Any]) -> tuple[WrittenRule, ...]:
    """Return the ``[[rule]]`` tables of parsed TOML. A typo raises pydantic's ValidationError."""
    tables = _RuleList.model_validate(document).rule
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
