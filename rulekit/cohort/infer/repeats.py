"""Notice that a table with no id holds a person twice, who would then straddle a split."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from rulekit.cohort.infer.columns import Column
from rulekit.cohort.infer.identifiers import FREE_TEXT, IDENTIFIER, ROW_NUMBERS, RUNNING_NUMBERS
from rulekit.cohort.visits import as_text, count_rows
from rulekit.errors import InputError
from rulekit.tables.notes import Note

_CHANCE = 0.01
_FEWEST_PATTERNS = 50
_EXTREME_PATTERNS = 12
_MOST_STEPS = 10
_FEWEST_PEOPLE = 20
_CHANGES_LEFT = 0.25
_STANDARD_ERRORS = 3.5
_MOST_SHOWN = 3


def one_row_each(
    cells: Mapping[str, pl.Series],
    columns: Mapping[str, Column],
    set_aside: Mapping[str, str],
    described: Collection[str],
    outcome: pd.Series,
    notes: list[Note],
) -> NDArray[np.bool_]:
    """Return which rows to keep, and refuse a table in which some column seems to name people."""
    read = {name: column.values for name, column in columns.items()}
    others = {name: as_text(cells[name]) for name, why in set_aside.items() if why != ROW_NUMBERS}
    table = pd.DataFrame(dict(sorted((read | others).items())), outcome.index)
    pasted = _pasted_rows(table)
    count_rows(notes, "rows", pasted, "rows copy another row, beyond chance, and were left out")
    suspects = [
        repr(name)
        for name, values in table[~pasted].items()
        if name not in described
        and (name in read or set_aside[str(name)] in (IDENTIFIER, FREE_TEXT, RUNNING_NUMBERS))
        and _groups_people(values, outcome[~pasted])
    ]
    if suspects:
        raise InputError(
            f"People seem to have several rows: rows that share a value of "
            f"{' or '.join(suspects[:_MOST_SHOWN])} share their outcome too. Name the column that "
            "identifies a person with `id`. If each row is another person, give each such column "
            "a [columns] section in a map."
        )
    return ~pasted


def _pasted_rows(table: pd.DataFrame) -> NDArray[np.bool_]:
    """Return which rows copy an earlier one, where chance cannot explain that."""
    hashes = pd.util.hash_pandas_object(table, index=False).to_numpy()
    _, first, pattern, copies = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    if copies.max() == 1:
        return np.zeros(len(table), dtype=bool)
    # If the whole table was pasted again, the rows that repeated by chance before still do.
    pastes = np.gcd.reduce(copies) if len(copies) >= _FEWEST_PATTERNS else 1
    copies //= pastes
    copies[_unexplained(table.iloc[first], copies > 1)] = 1
    return pd.Series(pattern).groupby(pattern).cumcount().to_numpy() >= copies[pattern]


def _groups_people(values: pd.Series, outcome: pd.Series) -> bool:
    """Tell whether rows that share a value also share their outcome, as one person's rows do.

    Whole numbers are compared with the next ones up and down, so that a strong marker is no
    identifier. Text is compared with any other.
    """
    is_ordered = values.dtype == float
    if is_ordered and (values.to_numpy() % 1 > 0).any():
        return False
    known = (values.notna() & outcome.notna()).to_numpy()
    levels = pd.factorize(values[known], sort=True)[0]
    sizes = np.bincount(levels)
    if (repeated := sizes > 1).sum() < _FEWEST_PEOPLE:
        return False
    classes, labels = pd.factorize(outcome[known])
    if len(labels) > _FEWEST_PEOPLE:  # a measurement, which is refused as a target later
        return False
    counts = np.zeros((len(sizes), len(labels)))
    np.add.at(counts, (levels, classes), 1)
    shares = counts / sizes[:, None]
    others = shares.mean(axis=0)
    if is_ordered:
        padded = np.pad(shares, ((1, 1), (0, 0)), mode="reflect")
        others = (padded[:-2] + padded[2:]) / 2
    expected = (1 - (shares * others).sum(axis=1))[repeated].sum()
    agreeing = (counts * (counts - 1)).sum(axis=1)[repeated] / (sizes * (sizes - 1))[repeated]
    observed = (1 - agreeing).sum()
    is_beyond_chance = expected - observed > _STANDARD_ERRORS * np.sqrt(max(expected, 1))
    return bool(is_beyond_chance and observed < _CHANGES_LEFT * expected)


def _unexplained(distinct: pd.DataFrame, repeated: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return which of the distinct rows are repeated although their values are far too rare."""
    columns = [pd.factorize(values)[0] + 1 for _, values in distinct.items()]  # 0 is missing
    n = len(distinct)
    log_chance = sum(np.log(np.bincount(c)[c] / n) * (c > 0) for c in columns)
    rare = repeated & (log_chance < np.log(_CHANCE / n**2))
    # Related columns agree more often than that, but then many rows agree on half the columns.
    columns.sort(key=np.max)
    halves = (pd.DataFrame(dict(enumerate(columns[half::2]))) for half in (0, 1))
    near_misses = n - max(len(half.drop_duplicates()) for half in halves)
    # Among items, the rows at the floor or the ceiling repeat whatever the others do.
    is_measured = columns[len(columns) // 2].max() > max(_MOST_STEPS, n / 2)
    return rare & (rare.sum() > near_misses + (0 if is_measured else _EXTREME_PATTERNS))
