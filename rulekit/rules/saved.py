"""Rules in a file: versioned JSON for fitted models, and TOML for rules written by hand."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isclose
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from rulekit.cohort.codebook import Codebook, Kind, Level, Variable
from rulekit.errors import InputError
from rulekit.rules.furia.model import FuriaModel
from rulekit.rules.handwritten import WrittenRule, check_value, read_written
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Counts, Rule
from rulekit.rules.saved_coding import Mismatch, mismatches

FORMAT = "rulekit-rules"
VERSION = 1
_UNKNOWN_KEY = {"extra_forbidden", "unexpected_keyword_argument"}


@dataclass(frozen=True)
class Development:
    """One rule in the cohort where it was found.

    Attributes:
        held_out: The test people's evidence as plain JSON values, for a later replication verdict.
    """

    train: Counts
    test: Counts | None = None
    held_out: dict[str, JsonValue] | None = None


@dataclass(frozen=True)
class SavedRules:
    """A rule model, and what is needed to read it and to measure it elsewhere.

    Attributes:
        model: None for rules written by hand, which can be measured but give no risk.
        codebook: Only the variables that the rules use are saved.
        population: The people among whom the risks hold, in words.
        about: Provenance as JSON values: subset, horizon, seed, version, the data's digest.
        development: One for each rule, or none at all.
    """

    model: RuleModel | None
    codebook: Codebook
    population: str
    synthetic: bool
    about: Mapping[str, Any] = field(default_factory=dict)
    development: tuple[Development, ...] = ()
    written: tuple[WrittenRule, ...] = ()

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.model.rules if self.model else tuple(entry.rule for entry in self.written)

    def to_json(self) -> str:
        """Return the file's text. The model that it loads as predicts exactly as this one."""
        if self.model is None:
            raise InputError("Rules written by hand have no model to save. Keep their TOML file.")
        used = [self.codebook[name] for name in self.model.variables if name in self.codebook]
        return _File(
            format=FORMAT,
            version=VERSION,
            synthetic=self.synthetic,
            population=self.population,
            about=json.loads(json.dumps(dict(self.about), allow_nan=False)),
            variables=[_Variable.of(variable) for variable in used],
            model=self.model,
            development=self.development,
        ).model_dump_json(indent=2)


def load_rules(path: str | Path) -> SavedRules:
    """Read a saved model, or rules written by hand if the name ends in ``.toml``."""
    path = Path(path)
    is_written = path.suffix.lower() == ".toml"
    remedy = "Correct the file." if is_written else "Use a file that 'rulekit rules' wrote."
    try:
        text = path.read_text(encoding="utf-8")
        if is_written:
            return SavedRules(None, {}, "", False, written=read_written(tomllib.loads(text)))
        return _from_json(text, path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a valid rules file: {_cause(error)}. {remedy}") from error


def check_coding(saved: SavedRules, codebook: Codebook) -> list[Mismatch]:
    """Return each variable of the rules that a cohort's ``codebook`` lacks or codes differently."""
    return mismatches(saved.rules, saved.codebook, codebook)


class _Variable(BaseModel):
    """Levels are pairs, because a JSON key would turn the code 0.5 into text."""

    model_config = ConfigDict(extra="forbid")

    name: str
    label: str
    kind: Kind
    group: str
    levels: list[tuple[Level, str]]

    @classmethod
    def of(cls, variable: Variable) -> Self:
        shared = {name: getattr(variable, name) for name in ("name", "label", "kind", "group")}
        return cls(**shared, levels=list(variable.levels.items()))

    def as_variable(self) -> Variable:
        return Variable(self.name, self.label, self.kind, self.group, levels=dict(self.levels))


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format: str
    version: Annotated[int, Field(ge=1)]
    synthetic: bool
    population: str
    about: dict[str, JsonValue]
    variables: list[_Variable]
    model: Annotated[FuriaModel | RuleModel, Field(discriminator="link")]
    development: tuple[Development, ...]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        model = self.model
        sides = [side for term in model.terms for side in (term.when_true, term.when_false) if side]
        per_class = [model.intercept, *(side.shares for side in sides if side.shares)]
        per_class += [
            x for term in model.terms for x in (term.then, term.otherwise, term.undecided)
        ]
        if {len(numbers) for numbers in per_class} != {len(set(model.classes))}:
            raise ValueError("the model does not hold one number for each class")
        for number, rule in enumerate(model.rules, start=1):
            _check_rule(number, rule, model)
        if model.link == "identity" and not _gives_probabilities(model):
            raise ValueError("the model's scores are not probabilities")
        if isinstance(model, FuriaModel):
            stepped = [{step.condition for step in steps} for steps in model.steps]
            if stepped != [set(rule.conditions) for rule in model.rules]:
                raise ValueError("the fuzzy rules' steps are not their conditions")
        if len(self.development) not in (0, len(model.terms)):
            raise ValueError("the development counts are not one for each rule")
        return self


def _check_rule(number: int, rule: Rule, model: RuleModel) -> None:
    if rule.label not in model.classes or not rule.conditions:
        raise ValueError(f"rule {number} needs conditions, and one of the model's classes")
    for part in rule.conditions:
        outwards = 1 if part.op.startswith("<") else -1
        if part.edge is not None and (part.op == "in" or outwards * (part.edge - part.value) <= 0):
            raise ValueError(f"rule {number} has a fuzzy edge that is not beyond its bound")


def _gives_probabilities(model: RuleModel) -> bool:
    """Tell whether the scores sum to one, whichever way each rule turns out."""
    totals = [[sum(x) for x in (t.then, t.otherwise, t.undecided)] for t in model.terms]
    extremes = [sum(model.intercept) + sum(map(extreme, totals)) for extreme in (min, max)]
    return all(isclose(total, 1) for total in extremes)


def _checked_object(fields: dict[str, Any]) -> dict[str, Any]:
    """Check a condition before ``Condition`` tidies it, which would split "e3" into two levels."""
    if fields.keys() >= {"variable", "op", "value"}:
        check_value(fields["op"], fields["value"])
    return fields


def _from_json(text: str, path: Path) -> SavedRules:
    document = json.loads(text, object_hook=_checked_object)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'it has no "format": "{FORMAT}"')
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise InputError(
            f"{path} is in version {version} of the rules format, and this rulekit reads up to "
            f"version {VERSION}. Upgrade rulekit-ad."
        )
    file = _File.model_validate_json(text, strict=True)
    codebook = {variable.name: variable.as_variable() for variable in file.variables}
    return SavedRules(
        file.model, codebook, file.population, file.synthetic, file.about, file.development
    )


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    # A mistyped key is both unknown and missing, and the unknown one points at the typo.
    first = min(error.errors(), key=lambda fault: fault["type"] not in _UNKNOWN_KEY)
    place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
    problem = "unknown key" if first["type"] in _UNKNOWN_KEY else first["msg"]
    return f"{place}: {problem.removeprefix('Value error, ')}".removeprefix(": ")
