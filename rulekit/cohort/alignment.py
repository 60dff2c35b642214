"""Two tables, made comparable: the same spelling of levels, and no people in common."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd
import polars as pl

from rulekit.cohort.codebook import Codebook, Level
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.merge import person_keys
from rulekit.tables.labels import label_key

_RARELY_ALIKE = 0.01
_BEYOND_CHANCE = 0.05


def aligned(cohort: Cohort, learned: Codebook, classes: Iterable[str] = ()) -> Cohort:
    """Return the cohort with text levels and classes spelled as they were in ``learned``.

    Only case and spacing are mended. A column with no value takes the learned variable.
    """
    codebook, spellings = dict(cohort.codebook), {}
    measured = cohort.with_nearest_measurements().visits
    for name in learned.keys() & codebook.keys():
        here = codebook[name]
        if not (cohort.visits[name].count() or measured[name].count()):
            codebook[name] = learned[name]
        elif spelling := _respellings(here.levels, learned[name].levels):
            spellings[name] = spelling
            levels = {spelling.get(code, code): words for code, words in here.levels.items()}
            codebook[name] = replace(here, levels=levels)
    if spelling := _respellings(cohort.visits["diagnosis"].dropna().unique(), classes):
        spellings["diagnosis"] = spelling
    nearest = None if cohort.nearest is None else cohort.nearest.replace(spellings)
    visits = cohort.visits.replace(spellings)
    return replace(cohort, visits=visits, nearest=nearest, codebook=codebook)


def people_in_both(first: Cohort, second: Cohort) -> int:
    """Count shared people: by identifier within a study, else by rows too alike for chance."""
    if first.digest == second.digest:
        return len(first.people)
    if first.study and second.study:
        if label_key(first.study) != label_key(second.study):
            return 0
        if "row" not in first.people and "row" not in second.people:  # else no file names them
            keys = (person_keys(pl.Series(list(each.people.index))) for each in (first, second))
            return len(set.intersection(*map(set, keys)))
    names = [name for name in first.codebook if name in second.codebook]
    if not names:
        return 0
    ours, theirs = (
        pd.util.hash_pandas_object(cohort.visits[names], index=False) for cohort in (first, second)
    )
    matched = theirs.isin(ours)
    if ours.duplicated().mean() > _RARELY_ALIKE or matched.mean() < _BEYOND_CHANCE:
        return 0
    return second.visits.loc[matched, "person"].nunique()


def _respellings(written: Iterable[Level], wanted: Iterable[Level]) -> Mapping[Level, str]:
    spellings = {label_key(level): level for level in wanted if isinstance(level, str)}
    texts = [level for level in written if isinstance(level, str)]
    right = {text: spellings.get(label_key(text), text) for text in texts}
    return {text: right[text] for text in texts if right[text] != text}
