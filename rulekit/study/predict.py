"""Saved rules applied to people, whether or not their diagnosis is known."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rulekit import __version__
from rulekit._validation import Floats
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, unknown_name
from rulekit.rules.card import ScoreCard
from rulekit.rules.model import RuleModel
from rulekit.rules.saved import SavedRules, load_rules
from rulekit.rules.wording import describe
from rulekit.study import applying
from rulekit.study.fields import OMITTED
from rulekit.study.inputs import development_cohort
from rulekit.study.overview import CohortOverview
from rulekit.study.settings import Settings
from rulekit.tables.notes import Note
from rulekit.task.harmonise import converted_cells
from rulekit.task.question import in_years
from rulekit.task.subsets import SUBSETS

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

    Attributes
    ----------
    calls : dict
        The rows for which each class is the most probable. Empty if the risk is by year.
    withheld : int
        The rows that get no risk. ``reasons`` counts them by cause.
    years : tuple of float
        The times at which a card gives risks.
    notes : tuple of str
        What had to be assumed. Values that were converted or made missing are in ``data.notes``.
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
    reasons: dict[str, int]
    years: tuple[float, ...]
    notes: tuple[str, ...]
    rules: tuple[RuleTally, ...]
    people: pd.DataFrame = field(metadata=OMITTED, repr=False)

    def to_frame(self) -> pd.DataFrame:
        return self.people


def predict(
    rules: str | Path,
    settings: Settings | None = None,
    cohort: Cohort | None = None,
    *,
    visits: str = "first",
) -> Predictions:
    """Apply a saved model or a score card to people.

    Parameters
    ----------
    rules : str or Path
        A saved model, a card written by hand, or the name of a published score.
    settings : Settings, optional
        They name the data. A ``horizon`` adds a time to a card's risks.
    cohort : Cohort, optional
        Stands in for the data that the settings name.
    visits : {"first", "last", "all"}
        Which of each person's visits to score.

    Returns
    -------
    Predictions

    Examples
    --------
    >>> import rulekit
    >>> cohort = rulekit.synthetic_cohort("nacc", people=200)
    >>> people = rulekit.predict("mmse", cohort=cohort).to_frame()
    >>> sorted(people["points"].dropna().unique().tolist())
    [0.0, 1.0]
    """
    if visits not in _VISITS:
        raise unknown_name("value of `visits`", visits, _VISITS)
    settings = settings or Settings()
    saved = applying.with_substitutes(load_rules(rules), settings)
    model = applying.risk_model(saved)
    years = _years(saved, model, settings.horizon)
    source = cohort or development_cohort(settings, unlabelled=True)
    cohort = applying.as_learned(saved, source)
    applying.require_variables(saved, cohort)

    rows, synthetic = _rows(cohort, visits), saved.synthetic or cohort.synthetic
    reasons, truths = applying.withheld_reasons(saved, cohort, rows), model.truths(rows)
    outputs = _outputs(model, rows, reasons, years)
    outputs |= {f"rule_{n}": _states(truth) for n, truth in enumerate(truths.T, start=1)}
    people = _identities(cohort, rows).assign(**outputs, synthetic=synthetic)
    predicted = people["prediction"].value_counts(sort=False) if "prediction" in people else {}
    return Predictions(
        synthetic=synthetic,
        data=replace(CohortOverview.of(source), notes=(*cohort.notes, *_converted(saved, rows))),
        method=model.method,
        population=saved.population,
        visits=visits,
        n=len(people),
        calls={str(label): int(count) for label, count in predicted.items()},
        withheld=int(people["withheld"].sum()),
        reasons={str(why): int(n) for why, n in reasons[reasons != ""].value_counts().items()},
        years=years,
        notes=_notes(saved, cohort, rows),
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


def _states(truth: Floats) -> pd.Categorical:
    codes = np.nan_to_num(truth, nan=2).astype(int)
    return pd.Categorical.from_codes(codes, ["false", "true", "undecided"])


def _years(saved: SavedRules, model: RuleModel, horizon: float | None) -> tuple[float, ...]:
    if isinstance(model, ScoreCard) and model.times:
        years = tuple(sorted({*model.times, *filter(None, [horizon])}))
        model.risk_of([0], years)  # refuses a time beyond follow-up before any data are read
        return years
    if horizon is not None and horizon != (own := saved.about.get("horizon") or 0):
        raise InputError(
            f"This model is for a horizon of {in_years(own)} alone. Leave `horizon` out."
        )
    return ()


def _rows(cohort: Cohort, visits: str) -> pd.DataFrame:
    table = applying.visits_of(cohort)
    if cohort.source_rows is not None:
        table = pd.concat([table, cohort.source_rows.rename("source_row")], axis=1)
    if visits == "all":
        return table.set_index("person")
    if table["years"].isna().all() and table["person"].duplicated().any():
        raise InputError(
            f"People have several rows in {cohort.name}, and nothing says which is the {visits}. "
            "Name the column of dates under [time] in a `map` file, or score every row with "
            "`visits='all'`."
        )
    if visits == "last":  # an undated visit is not known to be the last
        table = table.sort_values(["person", "years"], na_position="first", kind="stable")
    return table.drop_duplicates("person", keep=visits).set_index("person")


def own_names(cohort: Cohort) -> pd.Series:
    """Return what the user calls each person. A key that we made up could pass for another's."""
    people = cohort.people
    if "identifier" in people:
        return people["identifier"]
    return "row " + people["row"].astype(str) if "row" in people else people.index.to_series()


def _identities(cohort: Cohort, rows: pd.DataFrame) -> pd.DataFrame:
    known = cohort.people.filter(["row"]).loc[rows.index]
    if rows["years"].notna().any():
        known["years"] = rows["years"].to_numpy()
    elif "source_row" in rows and not rows.index.is_unique:
        known["row"] = rows["source_row"].to_numpy()
    return known.set_axis(own_names(cohort).loc[rows.index]).rename_axis("person").reset_index()


def _outputs(
    model: RuleModel, rows: pd.DataFrame, reasons: pd.Series, years: tuple[float, ...]
) -> dict[str, object]:
    withheld = (reasons != "").to_numpy()

    def shown(values: Floats) -> Floats:
        return np.where(withheld, np.nan, values)

    columns: dict[str, object] = {}
    if not isinstance(model, ScoreCard) or (model.risk is not None and not years):
        risks = model.predict_proba(rows)
        predicted = np.where(withheld, -1, risks.argmax(axis=1))
        columns["prediction"] = pd.Categorical.from_codes(predicted, model.classes)
        columns |= {
            f"risk_{x}": shown(risk) for x, risk in zip(model.classes, risks.T, strict=True)
        }
    columns["withheld"] = withheld
    columns["reason"] = reasons.mask(~withheld).to_numpy()
    if isinstance(model, ScoreCard):
        columns["points"] = shown(model.points(rows))
    if model.positive is not None:
        columns["points_low"], columns["points_high"] = model.point_range(rows).T
    if isinstance(model, ScoreCard) and model.risk is not None:
        names = [f"risk_{time:g}y" for time in years] or [f"risk_{model.positive}"]
        columns |= zip(names, map(shown, model.predict_risk(rows, years or None).T), strict=True)
        ends = [model.risk_of(total, years or None) for total in model.point_range(rows).T]
        has_range = reasons.isin(["", applying.ONLY_A_RANGE]).to_numpy()[:, None]
        for end, risks in zip(("low", "high"), np.sort(ends, axis=0), strict=True):
            risks = np.where(has_range, risks, np.nan)
            columns |= {f"{name}_{end}": risk for name, risk in zip(names, risks.T, strict=True)}
    return columns


def _converted(saved: SavedRules, rows: pd.DataFrame) -> Iterator[Note]:
    for name, count in converted_cells(rows, saved.codebook).sum().items():
        if other := saved.codebook[name].substitute:
            yield Note(name, int(count), f"values were converted from {other.name}")


def _notes(saved: SavedRules, cohort: Cohort, rows: pd.DataFrame) -> tuple[str, ...]:
    notes = [*saved.about.get("notes", ()), *applying.unchecked_notes(saved, cohort)]
    subset = SUBSETS.get(saved.about.get("subset") or "")
    unknown = int(rows["cognitive_status"].isna().sum())
    if subset is not None and saved.about.get("horizon") and unknown:
        notes.append(
            f"No diagnosis is recorded for {unknown:,} of {len(rows):,} rows. Their risks hold "
            f"only for {saved.population}."
        )
    return tuple(notes)
