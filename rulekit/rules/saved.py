"""Rules read from a file: JSON for fitted models, and TOML for what is written by hand."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from rulekit._toml import read_toml
from rulekit.cohort.codebook import Codebook
from rulekit.errors import InputError, unknown_name
from rulekit.rules.card import ScoreCard
from rulekit.rules.coding import Mismatch, mismatches
from rulekit.rules.file import FORMAT, VERSION, Development, RulesFile, file_text
from rulekit.rules.furia.model import FuriaModel
from rulekit.rules.handwritten import WrittenCard, WrittenRule, check_value, read_written
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Rule

_UNKNOWN_KEY = {"extra_forbidden", "unexpected_keyword_argument"}


@dataclass(frozen=True)
class SavedRules:
    """A rule model, and what is needed to read it and to measure it elsewhere.

    Attributes
    ----------
    model : RuleModel or None
        None for rules written by hand without points, which can be measured but give no risk.
    codebook : mapping
        The variables that the rules use.
    population : str
        The people among whom the risks hold, in words.
    about : mapping
        The question and its provenance: subset, horizon, where, seed, the data's digest.
    development : tuple
        The counts and evidence of each rule, or none at all.

    Examples
    --------
    >>> load_rules("bdsi").population
    'people aged 65 to 79 without dementia'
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
        return file_text(
            self.model, self.codebook, self.population, self.synthetic, self.about, self.development
        )


def load_rules(path: str | Path) -> SavedRules:
    """Read a saved model, rules or a card written by hand, or a published score.

    Parameters
    ----------
    path : str or Path
        A JSON file, a file whose name ends in ``.toml``, or the name of a published score.

    Returns
    -------
    SavedRules

    Examples
    --------
    >>> saved = load_rules("faq")
    >>> [str(rule) for rule in saved.rules]
    ['FAQTOTAL >= 6']
    """
    path = Path(path).expanduser()
    if not path.is_file():
        path = published_scores().get(str(path).lower(), path)
    is_written = path.suffix.lower() == ".toml"
    remedy = "Correct the file." if is_written else "Use a file that rulekit saved."
    try:
        return _from_toml(path) if is_written else _from_json(path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not a valid rules file: {_cause(error)}. {remedy}") from error


def published_scores() -> dict[str, Path]:
    """Return the file of each score that ships with rulekit, by name.

    Examples
    --------
    >>> "bdsi" in published_scores()
    True
    """
    folder = Path(str(files("rulekit.data_maps") / "scores"))
    return {path.stem: path for path in sorted(folder.glob("*.toml"), key=lambda x: x.stem)}


def load_score(name: str | Path) -> SavedRules:
    """Read a published score by its name, or a card from its file. ``about`` has its ``name``."""
    if not Path(name).suffix and str(name).lower() not in published_scores():
        raise unknown_name("published score", str(name), published_scores())
    saved = load_rules(name)
    if not isinstance(saved.model, ScoreCard):
        raise InputError(f"{name} is no score card. Name one with bands and points.")
    return replace(saved, about={"name": Path(name).stem, "where": [], **saved.about})


def check_coding(saved: SavedRules, codebook: Codebook) -> list[Mismatch]:
    """Return each variable of the rules that a cohort's ``codebook`` lacks or codes differently."""
    return mismatches(saved.rules, saved.codebook, codebook)


def _from_toml(path: Path) -> SavedRules:
    document = read_toml(path)
    if "item" not in document:
        return SavedRules(None, {}, "", False, written=read_written(document))
    written = WrittenCard.model_validate({"name": path.stem} | document)
    return SavedRules(
        written.card(), written.codebook(), written.population, False, written.about()
    )


def _from_json(path: Path) -> SavedRules:
    text = path.read_text(encoding="utf-8-sig")
    document = json.loads(text, object_hook=_checked_object)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'it has no "format": "{FORMAT}"')
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise InputError(
            f"{path} is in version {version} of the rules format, and this rulekit reads up to "
            f"version {VERSION}. Upgrade rulekit-ad."
        )
    keys = dict(document.get("model") or {})
    kind = FuriaModel if keys.get("link") == "vote" else ScoreCard if "risk" in keys else RuleModel
    file = RulesFile[kind].model_validate_json(text, strict=True)  # type: ignore[valid-type]
    model: RuleModel = file.model
    _check_model(model)
    if len(file.development) not in (0, len(model.terms)):
        raise ValueError("the development counts are not one for each rule")
    codebook = {variable.name: variable.as_variable() for variable in file.variables}
    return SavedRules(
        model, codebook, file.population, file.synthetic, file.about, file.development
    )


def _check_model(model: RuleModel) -> None:
    sides = [side for term in model.terms for side in (term.when_true, term.when_false) if side]
    per_class = [model.intercept, *(side.shares for side in sides if side.shares)]
    per_class += [x for term in model.terms for x in (term.then, term.otherwise, term.undecided)]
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
    if isinstance(model, ScoreCard):
        _check_card(model)


def _check_rule(number: int, rule: Rule, model: RuleModel) -> None:
    if rule.label not in model.classes or not rule.conditions:
        raise ValueError(f"rule {number} needs conditions, and one of the model's classes")
    for part in rule.conditions:
        outwards = 1 if part.op.startswith("<") else -1
        if part.edge is not None and (part.op == "in" or outwards * (part.edge - part.value) <= 0):
            raise ValueError(f"rule {number} has a fuzzy edge that is not beyond its bound")


def _check_card(card: ScoreCard) -> None:
    is_step = [len(term.rule.variables) == 1 and term.points is not None for term in card.terms]
    if not all(is_step) or len(set(card.rules)) < len(card.rules):
        raise ValueError("each rule of a card needs one variable and its points, once")
    if len(card.classes) != 2 or card.positive not in card.classes:
        raise ValueError("a card needs two classes, of which one is positive")
    shares = (0.0,) * len(card.terms) if card.shares is None else card.shares
    if len(shares) != len(card.terms) or not all(0 <= share <= 1 + 1e-9 for share in shares):
        raise ValueError("the card does not hold one share for each rule")
    added = [[(t.then, t.undecided) for t in x.terms] for x in (card, card.with_risk(card.risk))]
    if not np.allclose(added[0], added[1]):
        raise ValueError("the card's points are not those that its risks were fitted to")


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


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    # A mistyped key is both unknown and missing, and the unknown one points at the typo.
    first = min(error.errors(), key=lambda fault: fault["type"] not in _UNKNOWN_KEY)
    place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
    problem = "unknown key" if first["type"] in _UNKNOWN_KEY else first["msg"]
    return f"{place}: {problem.removeprefix('Value error, ')}".removeprefix(": ")
