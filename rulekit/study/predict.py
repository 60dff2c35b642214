"""Saved rules applied to people, whether or not their diagnosis is known."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from rulekit import __version__
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, unknown_name
from rulekit.rules.model import RuleModel
from rulekit.rules.saved import load_rules
from rulekit.rules.wording import describe
from rulekit.study.fields import OMITTED
from rulekit.study.inputs import development_cohort
from rulekit.study.overview import CohortOverview
from rulekit.study.saved import as_learned
from rulekit.study.settings import Settings
from rulekit.task.build import index_visits

_VISITS = ("first", "last", "all")


@dataclass(frozen=True)
class RuleTally:
    text: str
    label: str
    covered: int
    undecided: int


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """Counts that may be shared, and in ``people`` a private row for each person or visit.

    ``withheld`` rows have most rules undecided, and get no call and no risk.
    """

    command: str = "predict"
    synthetic: bool
    version: str = __version__
    data: CohortOverview
    method: str
    population: str
    visits: str
    n: int
    calls: dict[str, int]
    withheld: int
    rules: tuple[RuleTally, ...]
    people: pd.DataFrame = field(metadata=OMITTED, repr=False)

    def to_frame(self) -> pd.DataFrame:
        return self.people


def predict(
    rules: str | Path, settings: Settings, cohort: Cohort | None = None, *, visits: str = "first"
) -> Predictions:
    """Apply a saved model to each person's first or last visit, or to all visits."""
    if visits not in _VISITS:
        raise unknown_name("--visits", visits, _VISITS)
    saved = load_rules(rules)
    if (model := saved.model) is None:
        raise InputError(f"Rules written by hand give no risk. Measure {rules} with rules --rules.")
    cohort = cohort or development_cohort(settings, unlabelled=True)
    model.require(cohort.codebook)

    rows = _rows(as_learned(saved, cohort), visits, model.variables)
    truths = model.truths(rows)
    people = _identities(cohort, rows).assign(**_outputs(model, rows, truths))
    people = people.assign(synthetic=saved.synthetic or cohort.synthetic)
    return Predictions(
        synthetic=saved.synthetic or cohort.synthetic,
        data=CohortOverview.of(cohort),
        method=model.method,
        population=saved.population,
        visits=visits,
        n=len(people),
        calls={str(label): int((people["prediction"] == label).sum()) for label in model.classes},
        withheld=int(people["withheld"].sum()),
        rules=tuple(
            RuleTally(
                describe(rule, saved.codebook),
                str(rule.label),
                int((truth == 1).sum()),
                int(np.isnan(truth).sum()),
            )
            for rule, truth in zip(model.rules, truths.T, strict=True)
        ),
        people=people.sort_values("row", ignore_index=True) if "row" in people else people,
    )


def rule_states(truth: np.ndarray) -> pd.Categorical:
    """Return a rule's truth for each person as "false", "true" or "undecided"."""
    codes = np.nan_to_num(truth, nan=2).astype(int)
    return pd.Categorical.from_codes(codes, ["false", "true", "undecided"])


def _rows(cohort: Cohort, visits: str, variables: tuple[str, ...]) -> pd.DataFrame:
    table = cohort.visits[["person", "years", *variables]]
    if visits == "all":
        return table.set_index("person")
    return index_visits(table) if visits == "first" else index_visits(table[::-1])[::-1]


def _identities(cohort: Cohort, rows: pd.DataFrame) -> pd.DataFrame:
    known = cohort.people.filter(["row"]).loc[rows.index]
    if rows["years"].notna().any():
        known["years"] = rows["years"].to_numpy()
    return known.rename_axis("person").reset_index()


def _outputs(model: RuleModel, rows: pd.DataFrame, truths: np.ndarray) -> dict[str, object]:
    risks, withheld = model.predict_proba(rows), model.withheld(rows)
    calls = np.where(withheld, -1, risks.argmax(axis=1))
    columns: dict[str, object] = {"prediction": pd.Categorical.from_codes(calls, model.classes)}
    for label, risk in zip(model.classes, risks.T, strict=True):
        columns[f"risk_{label}"] = np.where(withheld, np.nan, risk)
    columns["withheld"] = withheld
    if model.positive is not None:
        columns["points_low"], columns["points_high"] = model.point_range(rows).T
    for number, truth in enumerate(truths.T, start=1):
        columns[f"rule_{number}"] = rule_states(truth)
    return columns
