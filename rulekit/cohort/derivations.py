"""The arithmetic that a crosswalk calls by name. A missing input gives a missing result."""

import numpy as np

from rulekit._validation import Floats
from rulekit.cohort.vocabulary import faq_items, faq_total

NORMAL, MCI, DEMENTIA, AD_DEMENTIA, OTHER_DEMENTIA = 1.0, 2.0, 3.0, 4.0, 5.0
"""Values of ``status``. DEMENTIA has no recorded cause."""

FINDINGS = {NORMAL: "NC", MCI: "MCI", DEMENTIA: "AD", AD_DEMENTIA: "AD", OTHER_DEMENTIA: "dementia"}
FILTERS = {"only_if", "unless", "recent_or_past"}
"""The derivations that are meant to leave a known value out."""

_MOCA_POINTS_FOR_SEVENS = np.array([0, 1, 2, 2, 3, 3])


def status_with_cause(
    current: Floats,
    adni1: Floats,
    change: Floats,
    due_to_other: Floats,
    flagged_ad: Floats,
    flagged_other: Floats,
) -> Floats:
    """Old downloads keep each phase's diagnosis in its own column, and ADNI1's cause in flags."""
    status = _first_known(current, _first_known(adni1, change))
    cause = np.select(
        [due_to_other == 1, (due_to_other == 0) | (flagged_ad == 1), flagged_other == 1],
        [OTHER_DEMENTIA, AD_DEMENTIA, OTHER_DEMENTIA],
        DEMENTIA,
    )
    return np.where(status == DEMENTIA, cause, status)


def age_from_birth(year: Floats, month: Floats, day: Floats) -> Floats:
    """Whole years, with the birthday on the first of its month."""
    dates = np.nan_to_num(day).astype("int64").astype("datetime64[D]")
    months_since_1970 = np.where(np.isnan(day), np.nan, dates.astype("datetime64[M]").astype(int))
    return np.floor((months_since_1970 - (12 * (year - 1970) + month - 1)) / 12)


def age_from_birth_year(year: Floats, day: Floats) -> Floats:
    return age_from_birth(year, np.full_like(year, 7), day)


def age_from_entry(age: Floats, recorded_years: Floats, elapsed: Floats) -> Floats:
    return np.floor(np.round(age + _first_known(recorded_years, elapsed), 6))


def in_units(amount: Floats, unit: Floats) -> Floats:
    return np.round(amount * unit, 1)


def body_mass_index(pounds: Floats, inches: Floats) -> Floats:
    return np.round(703 * pounds / inches**2, 1)


def total(*items: Floats) -> Floats:
    return np.sum(items, axis=0)


def difference(first: Floats, second: Floats) -> Floats:
    return first - second


def percent_lost(before: Floats, after: Floats) -> Floats:
    return np.round(100 * (before - after) / np.where(before > 0, before, np.nan), 4)


def zero_if_absent(present: Floats, amount: Floats) -> Floats:
    return np.where(present == 0, 0.0, amount)


def only_if(values: Floats, condition: Floats) -> Floats:
    return np.where(condition == 1, values, np.nan)


def unless(values: Floats, condition: Floats) -> Floats:
    return np.where(condition == 1, np.nan, values)


def mean_of_known(first: Floats, second: Floats) -> Floats:
    return (_first_known(first, second) + _first_known(second, first)) / 2


def percent_of(part: Floats, whole: Floats) -> Floats:
    return np.round(100 * part / whole, 4)


def recent_or_past(recent: Floats, past: Floats) -> Floats:
    """NACC's 0 for never, 1 for recent and 2 for past, from two questions of yes or no."""
    return np.select([recent == 1, recent == 0], [1, 2 * past], np.nan)


def able_if_answered(unable: Floats, *answers: Floats) -> Floats:
    """Before ADNI3 the form has only a box to tick for "unable"."""
    return _first_known(unable, np.where(np.isnan(answers).all(axis=0), np.nan, 0.0))


def prorated_faq(*items: Floats) -> Floats:
    """The same total as NACC's, which does not depend on the order of the items."""
    return np.asarray(faq_total(dict(zip(faq_items(), items, strict=True))))


def moca_total(letter_errors: Floats, words: Floats, *items: Floats) -> Floats:
    """The raw total. ``items`` are the five serial sevens and then the one-point items."""
    sevens = total(*items[:5])
    points = _MOCA_POINTS_FOR_SEVENS[np.nan_to_num(sevens).astype(int)]
    points = points + (letter_errors <= 1) + (words >= 11) + total(*items[5:])
    return np.where(np.isnan(sevens + letter_errors + words), np.nan, points)


def moca_for_education(raw: Floats, education: Floats) -> Floats:
    return np.where(np.isnan(education), np.nan, np.minimum(raw + (education <= 12), 30))


def allele_pair(first: Floats, second: Floats) -> Floats:
    return 10 * np.minimum(first, second) + np.maximum(first, second)


def _first_known(values: Floats, fallback: Floats) -> Floats:
    return np.where(np.isnan(values), fallback, values)
