"""Class association rules from a table, as a DataFrame."""

import gc
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import _check_sample_weight

from rulekit._validation import as_frame, check_count
from rulekit.errors import InputError
from rulekit.forest.binning import fit_bins
from rulekit.rules.association.exhaustive import Limits, Mined, all_rules, best_by_lift
from rulekit.rules.association.items import NO_ITEM, ItemKind, ItemTable, item_table
from rulekit.rules.association.kernels import ItemSets
from rulekit.rules.base import as_repeats


def mine_rules(
    X: Any,
    y: ArrayLike,
    min_support: float = 0.05,
    min_confidence: float = 0.8,
    max_length: int = 3,
    items: ItemKind = "thresholds",
    *,
    min_lift: float = 0.0,
    max_rules: int | None = None,
    sample_weight: ArrayLike | None = None,
) -> pd.DataFrame:
    """Return every rule "conditions -> class" within the limits, under mlxtend's column names.

    A missing value never meets a condition. A search too large for memory or time is refused.

    Parameters
    ----------
    min_support : float
        The least share of all rows that are covered and have the class.
    max_length : int
        The most conditions in a rule.
    items : {"thresholds", "levels"}
        With ``thresholds``, a number gives ``>= cut`` and ``< cut`` at each of its levels or
        deciles, and a rule holds at most one bound a side. With ``levels`` it gives one item a
        level, or a decile band of two conditions. A nominal column gives one item a level.
    max_rules : int or None
        Keep only this many, the true best by lift, then support, then shortness. Otherwise rows
        come in the order of the search, which is fixed but not ranked.

    Returns
    -------
    DataFrame
        ``antecedents`` are frozensets of ``Condition``, ``consequents`` frozensets of one label.
        ``attrs`` holds the number of sets of conditions ``considered``, and ``min_people``.

    Examples
    --------
    >>> X = pd.DataFrame({"memory": [0, 0, 1, 1]})
    >>> mine_rules(X, ["NC", "NC", "AD", "AD"])[["support", "confidence", "lift"]]
       support  confidence  lift
    0      0.5         1.0   2.0
    1      0.5         1.0   2.0
    """
    limits = Limits(min_support, min_confidence, min_lift, max_length, items)
    table, labels = _checked_table(X, y, sample_weight, items)
    if max_rules is None:
        mined, considered = all_rules(table, limits)
    else:
        check_count("max_rules", max_rules)
        mined, considered = best_by_lift(table, limits, max_rules, range(len(table.totals)))
    rules = _as_table(mined, table, labels)
    rules.attrs = {"considered": considered, "min_people": limits.min_hits(len(X))}
    return rules


def _checked_table(
    X: Any, y: ArrayLike, sample_weight: ArrayLike | None, items: ItemKind
) -> tuple[ItemTable, list[Hashable]]:
    frame = as_frame(X)
    classes, labels = pd.factorize(pd.Series(y), sort=True)
    if len(classes) != len(frame) or (classes < 0).any():
        raise InputError(
            f"y needs one label for each of the {len(frame)} rows, and has {(classes >= 0).sum()}."
        )
    weights = _check_sample_weight(sample_weight, frame, dtype=np.float64, ensure_non_negative=True)
    present = weights > 0
    frame, weights = frame.loc[present, sorted(frame.columns)], weights[present]
    bins = fit_bins(frame.iloc[as_repeats(weights)[0]])
    return item_table(frame, classes[present], weights, bins, items), labels.tolist()


def _as_table(mined: Mined, table: ItemTable, labels: Sequence[Hashable]) -> pd.DataFrame:
    total = table.totals.sum()
    columns = {
        "antecedents": _antecedents(mined.item_sets, table),
        "consequents": np.array([frozenset([label]) for label in labels])[mined.labels],
        "antecedent support": mined.covered / total,
        "consequent support": (table.totals / total)[mined.labels],
        "support": mined.hits / total,
        "confidence": mined.hits / mined.covered,
        "lift": mined.lifts(table.totals),
    }
    return pd.DataFrame(columns, copy=False)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Scanning millions of new sets for cycles again and again costs ten times their making."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def _antecedents(item_sets: ItemSets, table: ItemTable) -> NDArray[np.object_]:
    """Build the frozensets by union, which hashes nothing again, once for each run of a prefix."""
    singles = np.array([*map(frozenset, table.items), frozenset()])  # NO_ITEM is the last
    prefixes, prefix_of = singles[-1:], np.zeros(len(item_sets), np.intp)
    starts_run = np.zeros(len(item_sets), bool)
    for items in item_sets.T:
        starts_run |= np.diff(items, prepend=NO_ITEM - 1) != 0
        firsts = np.flatnonzero(starts_run)
        prefixes, added = prefixes[prefix_of[firsts]], items[firsts]
        np.bitwise_or(prefixes, singles[added], out=prefixes, where=added != NO_ITEM)
        prefix_of = starts_run.cumsum() - 1
    return prefixes[prefix_of]
