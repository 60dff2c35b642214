"""Put a table's rows in a Cohort's order and shape, whatever order they came in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import polars as pl

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.tables.cells import DAYS_PER_YEAR, parse_numbers, to_labels
from rulekit.tables.notes import Note

SYNTHETIC = "SYNTHETIC"
_LONGEST_CODE = _MOST_QUOTED = 5
DIAGNOSES = {"NC": "NC", "impaired": "other", "MCI": "MCI", "AD": "AD", "dementia": "other"}
"""The diagnosis for each finding. "dementia" is dementia of another or an unknown cause."""


def as_text(cells: pl.Series) -> pd.Series:
    """Return text cells as pandas holds them."""
    return pd.Series(cells.to_numpy(), dtype="str")


def is_synthetic(marker: pl.Series) -> bool:
    """Tell whether the SYNTHETIC column marks every row as generated. A mixture is refused."""
    marked = (parse_numbers(marker) == 1).sum()
    if 0 < marked < len(marker):
        raise InputError(
            f"Only {marked:,} of {len(marker):,} rows are marked {SYNTHETIC}. "
            "Keep real and synthetic rows in separate files."
        )
    return marked > 0


def ordered_rows(
    facts: pd.DataFrame, values: pd.DataFrame, keys: Sequence[str], notes: list[Note]
) -> pd.Index:
    """Return the rows to keep, one for each value of ``keys``, sorted by those.

    ``facts`` holds the keys and ``outcome``, and ``values`` the variables. Of rows that repeat a
    visit, one with an outcome is kept, then the fullest, then the first in order of content.
    """
    repeats = facts.index[facts.duplicated(list(keys), keep=False)]
    if len(repeats):
        rivals = facts.loc[repeats]
        content = [rivals["outcome"].isna(), values.loc[repeats].isna().sum(axis=1)]
        ranked = rivals.loc[by_content(*content, rivals, values.loc[repeats])]
        surplus = ranked.index[ranked.duplicated(list(keys))]
        text = (
            "rows repeated a visit and were left out, keeping one with an outcome, then the fullest"
        )
        notes.append(Note("visits", len(surplus), text))
        facts = facts.drop(surplus)
    return by_content(facts[list(keys)])


def by_content(*parts: pd.Series | pd.DataFrame) -> pd.Index:
    """Return the index that the parts share, sorted by their columns in turn, missing last."""
    table = pd.concat(parts, axis=1, ignore_index=True)
    return table.sort_values(list(table.columns), kind="stable").index


def placed_rows(
    facts: pd.DataFrame, person: str, clock: str | None, notes: list[Note]
) -> pd.Series:
    """Return which rows have a person and, if there is a clock, a place on it.

    A person's only row needs no time. The others are counted under the columns' names.
    """
    keep = facts["person"].notna()
    if not keep.any():
        raise InputError(f"Column {person!r} is empty. It must say whose visit each row is.")
    count_rows(notes, person, ~keep, "rows name no person and were left out")
    if clock is None:
        return keep
    untimed = keep & facts["time"].isna() & facts["person"].duplicated(keep=False)
    if untimed[keep].all():
        raise InputError(f"Column {clock!r} is empty. It must say when each visit took place.")
    count_rows(notes, clock, untimed, "visits have no time and were left out")
    return keep & ~untimed


def years_since_first(facts: pd.DataFrame) -> pd.Series:
    """Return ``time`` less each person's earliest, rounded so that no clock leaves its mark."""
    elapsed = facts["time"] - facts.groupby("person")["time"].transform("min")
    return elapsed.fillna(0).round(9)


def death_years(
    death: pd.Series, last_visit: pd.Series, died: pd.Series, column: str, notes: list[Note]
) -> pd.Series:
    """Return each person's time of death, never before their last visit, and count what changed.

    A death may be known only to the month or the year, and so seem to come a little too early.
    """
    ahead = last_visit - death
    for which, text in (
        (
            died & death.isna(),
            "people died at a time that cannot be worked out, and count as lost to follow-up",
        ),
        (ahead > 1, "deaths come over a year before the last visit, and were made missing"),
        (
            ahead.between(1 / 12, 1),
            "deaths come up to a year before the last visit, and were moved to it",
        ),
    ):
        count_rows(notes, column, which, text)
    return death.mask(ahead > 1).clip(lower=last_visit).round(9)


def count_rows(
    notes: list[Note], subject: str, which: pd.Series | pl.Series | np.ndarray, text: str
) -> None:
    """Add a note of how many of ``which`` are true, if any are."""
    if count := int(which.sum()):
        notes.append(Note(subject, count, text))


def days_of(years: Floats) -> Floats:
    """Return decimal years as whole days since 1970."""
    return np.round((years - 1970) * DAYS_PER_YEAR)


def quotable(cells: pl.Series) -> list[str]:
    """Return the labels, sorted, that cannot point to a person: codes, and those of ten rows."""
    counts = to_labels(cells).drop_nulls().alias("label").value_counts().sort("label")
    is_code = pl.col("label").str.len_chars() <= _LONGEST_CODE
    return counts.filter(is_code | (pl.col("count") >= FEWEST_PEOPLE))["label"].to_list()


def quoted_labels(cells: pl.Series) -> str:
    """Return a few of the `quotable` labels for a message, and a count of the others."""
    shown = [repr(label) for label in quotable(cells)[:_MOST_QUOTED]]
    if others := to_labels(cells).drop_nulls().n_unique() - len(shown):
        shown.append(f"{others} not shown")
    return ", ".join(shown)
