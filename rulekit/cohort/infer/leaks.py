"""Notice a column that all but copies the outcome."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.cohort.codebook import Kind, Variable
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.infer.columns import Column, name_key
from rulekit.cohort.infer.identifiers import ADULT_AGES
from rulekit.cohort.spec import PER_YEAR
from rulekit.tables.cells import fold
from rulekit.tables.notes import Note

_FEWEST_ROWS = 20
_ERRORS_LEFT = 0.1
_VARIANCE_LEFT = 0.05
_COPY_CORRELATION, _COPIED_SHARE = 0.9, 0.25
_STAGES = {"NC": 0, "impaired": 0, "MCI": 1, "dementia": 2}
_USUAL_YEARS, _DRIFT = (1, 2, 3, 4, 5, np.inf), 0.25
_MOST_ENDINGS = 4  # a code for how follow-up ended looks like a short scale
_AGE_AT_ENTRY = r"(nacc|baseline|entry)?age((at)?(baseline|bl|entry|0)|years)?"


def without_copies(
    columns: Mapping[str, Column],
    vouched: Container[str],
    outcome: pd.Series,
    years: pd.Series | None,
    notes: list[Note],
) -> dict[str, Column]:
    """Make optional each predictor that all but copies the outcome, unless its key is ``vouched``.

    With ``years`` of follow-up, it may also copy those, or one of the ways in which they ended.
    """
    vetted, outcomes, age = dict(columns), [outcome], None
    if years is not None:
        outcomes += [outcome == ending for ending in outcome.unique()]
        age = age_at_entry(columns)
    for name, column in columns.items():
        values, variable = pd.Series(column.values), column.variable
        if variable.role != "predictor" or name_key(name) in vouched:
            continue
        if any(copies_outcome(values, variable.kind, each) for each in outcomes):
            copied = "outcome"
        elif years is not None and values.dtype == float and _copies_follow_up(values, years, age):
            copied = "time of follow-up"
        else:
            continue
        vetted[name] = Column(_optional(variable, copied, outcome.count(), notes), column.values)
    return vetted


def without_hindsight(cohort: Cohort, vouched: Container[str], notes: list[Note]) -> Cohort:
    """Make optional each predictor whose value at the first visit all but copies what came later.

    An export often repeats "converter", "deceased" or the number of visits on each of a person's
    rows. Variables that are ``vouched`` for are left alone.
    """
    visits, codebook = cohort.visits, dict(cohort.codebook)
    if not (visits["years"] > 0).any():
        return cohort
    person = pd.factorize(visits["person"])[0]  # numbers align faster than text
    first = visits.drop_duplicates("person", ignore_index=True)
    last = visits["years"].groupby(person).max().where(lambda years: years > 0)
    stage = visits["cognitive_status"].map(_STAGES)
    is_worse = stage > stage.groupby(person).transform("first")
    onset = visits["years"].where(is_worse).groupby(person).min()
    fates = [
        fate.astype(float).reindex(first.index)
        for fate in _fates(cohort, onset, last)
        if FEWEST_PEOPLE <= fate.sum() <= len(fate) - FEWEST_PEOPLE
    ]
    age, summarised = first.get(cohort.landmarks.get("age", "")), dict(_summaries(cohort, person))
    for name, variable in cohort.codebook.items():
        values = first[name]
        if variable.role != "predictor" or name in vouched:
            continue
        kind = "nominal" if values.nunique() <= _MOST_ENDINGS else variable.kind
        if name in summarised:
            codebook[name] = _optional(variable, f"later {summarised[name]}", len(first), notes)
        elif any(copies_outcome(values, kind, fate) for fate in fates):
            codebook[name] = _optional(variable, "later outcome", len(first), notes)
        elif values.dtype == float and any(
            _copies_follow_up(values, years, age) for years in (last, onset.fillna(last))
        ):
            codebook[name] = _optional(variable, "time of follow-up", len(first), notes)
    return replace(cohort, codebook=codebook)


def _summaries(cohort: Cohort, person: NDArray[np.intp]) -> Iterator[tuple[str, str]]:
    """Yield each variable that repeats another's last, lowest or highest value, and that other."""
    by_person = cohort.visits[list(cohort.codebook)].select_dtypes(float).groupby(person)
    first, lowest, highest = by_person.first(), by_person.min(), by_person.max()
    varies = (lowest < highest).sum() >= _FEWEST_ROWS
    fixed = first.loc[:, ~varies].to_numpy()
    for summary in (by_person.last(), lowest, highest):
        for other in varies.index[varies]:
            # Only people in whom it moved can tell its later value from its first.
            moved = (summary[other] - first[other]).abs().to_numpy() > 0
            later, own = summary[other].to_numpy()[moved, None], fixed[moved]
            # A constant would match those with the commonest value, and so they prove nothing.
            others = len(later) - np.unique(later, return_counts=True)[1].max(initial=0)
            if others >= FEWEST_PEOPLE:
                copies = (own != later).sum(axis=0) <= _ERRORS_LEFT * others
                yield from ((name, other) for name in varies.index[~varies][copies])


def _fates(cohort: Cohort, onset: pd.Series, last: pd.Series) -> Iterator[pd.Series]:
    """Yield who died and, among those who began alike, who ended how and who worsened by when."""
    if cohort.records_death:
        yield cohort.people["death_years"].notna().reset_index(drop=True)
    diagnoses = cohort.visits["diagnosis"].groupby(pd.factorize(cohort.visits["person"])[0])
    for _, ended in diagnoses.last()[last.notna()].groupby(diagnoses.first()):
        yield from (ended == label for label in ended.unique())
        for years in _USUAL_YEARS:
            yield onset[ended.index] <= years + _DRIFT


def _optional(variable: Variable, copied: str, rows: int, notes: list[Note]) -> Variable:
    text = f"rows in which this column all but copies the {copied}; it is used only by `with`"
    notes.append(Note(variable.name, int(rows), text))
    return replace(variable, role="optional", reason=f"all but copies the {copied}")


def age_at_entry(columns: Mapping[str, Column]) -> pd.Series | None:
    """Return the values of the column that is named as an age at entry, and could be one."""
    for name, column in columns.items():
        values = pd.Series(column.values)
        is_named = values.dtype == float and re.fullmatch(_AGE_AT_ENTRY, fold(name))
        if is_named and values.dropna().between(*ADULT_AGES).all():
            return values
    return None


def copies_outcome(values: pd.Series, kind: Kind, outcome: pd.Series) -> bool:
    """Tell whether ``values`` give the outcome away, where the outcome is known.

    Levels do so if they remove 90% of the errors of guessing the commonest class; a missing
    value is one more level. A measurement, or a scale with more steps than there are classes,
    does so if merely having it does that, or if the classes account for 95% of its variance. A
    strong marker with a clean cut-off is no copy.
    """
    classes = pd.factorize(outcome)[0]
    known = classes >= 0
    values, classes = values.to_numpy()[known], classes[known]
    if len(classes) < _FEWEST_ROWS or classes.max() == 0:
        return False
    is_scale = kind == "ordinal" and pd.notna(pd.unique(values)).sum() > classes.max() + 1
    if kind != "continuous" and not is_scale:
        return _tells_class(pd.factorize(values, use_na_sentinel=False)[0], classes)
    measured = ~np.isnan(values)
    return _tells_class(measured.astype(int), classes) or _is_class_plus_noise(
        values[measured], classes[measured]
    )


def _copies_follow_up(values: pd.Series, years: pd.Series, age: pd.Series | None) -> bool:
    """Tell whether numbers give away how long people were followed.

    A count of visits follows the time, as does a later age less ``age``. Another endpoint's time
    equals it for everyone who reached neither, in whatever unit.
    """
    numbers, times = values.to_numpy(float), years.to_numpy(float)
    known = ~np.isnan(numbers + times)
    if known.sum() < _FEWEST_ROWS or min(np.ptp(numbers[known]), np.ptp(times[known])) == 0:
        return False
    # Where follow-up ends at a set age, the time falls with age, and so follows any number less it.
    direct = _rank_correlation(numbers, times)
    if (direct if values.equals(age) else abs(direct)) >= _COPY_CORRELATION:
        return True
    elapsed = values - (np.nan if age is None else age.to_numpy(float))
    could_be_later_age = -1 <= elapsed.median() <= times[known].max() + 1  # ages are rounded
    if could_be_later_age and _rank_correlation(elapsed.to_numpy(), times) >= _COPY_CORRELATION:
        return True
    times = times[known].round(3)
    for per_year in PER_YEAR.values():
        own = (numbers[known] / per_year).round(3)
        if (excess := (own == times).mean() - _COPIED_SHARE) > 0:
            by_chance = pd.Series(times).value_counts(normalize=True).reindex(own, fill_value=0)
            if excess > 2 * by_chance.mean():
                return True
    return False


def _rank_correlation(first: Floats, second: Floats) -> float:
    known = ~np.isnan(first + second)
    if known.sum() < _FEWEST_ROWS or min(np.ptp(first[known]), np.ptp(second[known])) == 0:
        return 0.0
    ranks = [pd.Series(each[known]).rank() for each in (first, second)]
    return float(np.corrcoef(ranks)[0, 1])


def _tells_class(levels: np.ndarray, classes: np.ndarray) -> bool:
    counts = np.zeros((levels.max() + 1, classes.max() + 1), dtype=int)
    np.add.at(counts, (levels, classes), 1)
    commonest = counts.max(axis=1)
    errors = len(classes) - commonest[commonest > 1].sum()  # a level of one row predicts nothing
    return bool(errors <= _ERRORS_LEFT * (len(classes) - counts.sum(axis=0).max()))


def _is_class_plus_noise(numbers: np.ndarray, classes: np.ndarray) -> bool:
    if len(numbers) < _FEWEST_ROWS or numbers.min() == numbers.max():
        return False
    means = np.bincount(classes, numbers) / np.maximum(np.bincount(classes), 1)
    return bool(np.var(numbers - means[classes]) <= _VARIANCE_LEFT * np.var(numbers))
