"""The JSON file that holds a rule model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from rulekit.cohort.codebook import Codebook, Kind, Level, Substitute, Variable
from rulekit.rules.rule import Counts

FORMAT = "rulekit-rules"
VERSION = 2

Model = TypeVar("Model")


@dataclass(frozen=True)
class Development:
    """One rule in the cohort where it was found.

    ``held_out`` is the test people's evidence as plain JSON values, for a replication verdict.
    """

    train: Counts
    test: Counts | None = None
    held_out: dict[str, JsonValue] | None = None


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _SavedSubstitute(_Part):
    name: str
    label: str
    table: Annotated[list[tuple[float, float]], Field(min_length=1)]


class SavedVariable(_Part):
    """Levels and tables are pairs, because a JSON key would turn the code 0.5 into text."""

    name: str
    label: str
    kind: Kind
    group: str
    levels: list[tuple[Level, str]]
    is_score: bool = False
    low: float | None = None
    high: float | None = None
    retired: bool = False
    substitute: _SavedSubstitute | None = None

    @classmethod
    def of(cls, variable: Variable) -> Self:
        fields = {name: getattr(variable, name) for name in cls.model_fields}
        if other := variable.substitute:
            fields["substitute"] = _SavedSubstitute(
                name=other.name, label=other.label, table=list(other.table.items())
            )
        return cls.model_validate(fields | {"levels": list(variable.levels.items())})

    def as_variable(self) -> Variable:
        fields: dict[str, Any] = dict(self) | {"levels": dict(self.levels)}
        if other := self.substitute:
            fields["substitute"] = Substitute(other.name, other.label, dict(other.table))
        return Variable(**fields)


class RulesFile(_Part, Generic[Model]):
    """``docs/saved-rules.md`` describes each key."""

    format: str
    version: Annotated[int, Field(ge=1)]
    synthetic: bool
    population: str
    about: dict[str, JsonValue]
    variables: list[SavedVariable]
    model: Model
    development: tuple[Development, ...]


def file_text(
    model: Any,
    codebook: Codebook,
    population: str,
    synthetic: bool,
    about: Mapping[str, Any],
    development: tuple[Development, ...] = (),
) -> str:
    """Return the text of a file whose model predicts exactly as this one."""
    codebook = {span.variable: span.as_variable() for span in model.spans} | dict(codebook)
    file: Any = RulesFile[type(model)]  # type: ignore[misc]
    return file(
        format=FORMAT,
        version=VERSION,
        synthetic=synthetic,
        population=population,
        about=json.loads(json.dumps(dict(about), allow_nan=False)),
        variables=[SavedVariable.of(codebook[x]) for x in model.variables if x in codebook],
        model=model,
        development=development,
    ).model_dump_json(indent=2)
