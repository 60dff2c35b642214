"""Every class association rule within given limits, or the true best few by lift."""

import gc
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import _check_sample_weight

from rulekit.errors import InputError, unknown_name
from rulekit.forest.binning import fit_bins
from rulekit.forest.checks import check_count
from rulekit.frames import as_frame
from rulekit.rules.base import as_repeats
from rulekit.rules.mining_items import NO_ITEM, ItemKind, ItemTable, item_table
from rulekit.rules.mining_kernels import Integers, ItemSets, Walk, advance, count_sets

MOST_RULES = 10_000_000
"""A table of this many rules takes about 3 GB."""
MOST_WORK = 10**11
"""In words counted. Work is bounded, not time, so that a busy machine gives the same answer."""
_WORK_PER_SET = 64
_FORECAST_AFTER = 0.03
_PROBES = 200
_CHUNK = 2**16
_NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Limits:
    """What a rule must meet. Each minimum is inclusive."""

    min_support: float
    min_confidence: float
    min_lift: float
    max_length: int
    items: ItemKind

    def __post_init__(self) -> None:
        if not 0 < self.min_support < 1:
            raise InputError(
                "min_support is a fraction of all people, above 0 and below 1 "
                f"(0.05 means 5%), not {self.min_support!r}."
            )
        if not 0 <= self.min_confidence <= 1:
            raise InputError(
                f"min_confidence is a fraction from 0 to 1, not {self.min_confidence!r}."
            )
        if not self.min_lift >= 0:
            raise InputError(f"min_lift must be 0 or more, not {self.min_lift!r}.")
        check_count("max_length", self.max_length)
        if self.items not in get_args(ItemKind):
            raise unknown_name("kind of items", str(self.items), get_args(ItemKind))

    def min_hits(self, total: int) -> int:
        """Return the least count whose share of ``total`` reaches ``min_support``."""
        below = max(int(self.min_support * total) - 1, 1)  # the product itself may round upwards
        return next(hits for hits in range(below, below + 4) if hits / total >= self.min_support)


class Mined(NamedTuple):
    """Rules as arrays: a padded row of item numbers, a class number and two weights each."""

    item_sets: ItemSets
    labels: Integers
    hits: Integers
    covered: Integers

    def lifts(self, totals: Integers) -> NDArray[np.float64]:
        return lift(self.hits, self.covered, totals[self.labels], totals.sum())

    def take(self, which: NDArray[Any]) -> "Mined":
        return Mined(*(array[which] for array in self))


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

    Args:
        min_support: The least share of all rows that are covered and have the class.
        max_length: The most conditions in a rule.
        items: With ``thresholds``, a number gives ``>= cut`` and ``< cut`` at each of its levels or
            deciles, and a rule holds at most one bound a side. With ``levels`` it gives one item a
            level, or a decile band of two conditions. A nominal column gives one item a level.
        max_rules: Keep only this many, the true best by lift, then support, then shortness.
            Otherwise rows come in the order of the search, which is fixed but not ranked.

    Returns:
        ``antecedents`` are frozensets of ``Condition``, ``consequents`` frozensets of one label.
        ``attrs`` holds the number of sets of conditions ``considered``, and ``min_people``.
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


def all_rules(table: ItemTable, limits: Limits) -> tuple[Mined, int]:
    """Return every rule within the limits, and the number of item sets counted."""
    search = _Search(table, limits, range(len(table.totals)))
    chunks, n_rules = [], 0
    for chunk in search:
        chunks.append(chunk)
        n_rules += len(chunk.labels)
        if n_rules > MOST_RULES:
            raise search.too_large(f"gives over {MOST_RULES:,} rules", "set max_rules, ")
    return _joined(chunks), search.considered


def best_by_lift(
    table: ItemTable, limits: Limits, n_rules: int, labels: Sequence[int]
) -> tuple[Mined, int]:
    """Return the best rules for these classes, best first, and the number of item sets counted.

    Ties go to more hits, then to fewer items, then to the variables' names and values.
    """
    search = _Search(table, limits, labels)
    best: list[Mined] = []
    for chunk in search:
        rules = _joined([*best, chunk._replace(item_sets=np.sort(chunk.item_sets))])
        lifts = rules.lifts(table.totals)
        order = np.lexsort((rules.labels, *rules.item_sets.T[::-1], -rules.hits, -lifts))
        best = [rules.take(order[:n_rules])]
        if len(order) >= n_rules:
            search.must_match(lifts[order[n_rules - 1]], rules.hits[order[n_rules - 1]])
    return best[0], search.considered


def lift(hits: Any, covered: Any, class_total: Any, total: Any) -> NDArray[np.float64]:
    # One division of two exact products, so that equal lifts are equal floats.
    return np.multiply(hits, total, dtype=float) / np.multiply(covered, class_total, dtype=float)


def confidence_for(least_lift: float, totals: Integers) -> NDArray[np.float64]:
    """Return what each class needs, a shade low so that rounding loses no rule at the limit."""
    return least_lift * totals / totals.sum() * (1 - 1e-12)


class _Search:
    """Yields the rules chunk by chunk. Its limits may be tightened between chunks."""

    def __init__(self, table: ItemTable, limits: Limits, labels: Sequence[int]) -> None:
        self.table, self.limits, self.considered = table, limits, 0
        self.min_hits = np.full(len(table.totals), _NEVER)
        self.min_hits[list(labels)] = limits.min_hits(int(table.totals.sum()))
        self.min_confidence = np.full(len(table.totals), float(limits.min_confidence))
        self._raise_confidence(limits.min_lift)

    def __iter__(self) -> Iterator[Mined]:
        bitsets, walk = self.table.bitsets, self._start()
        capacity = _CHUNK + len(self.table.items) * len(self.min_hits)
        most_sets = MOST_WORK // (len(bitsets.everyone) + _WORK_PER_SET)
        singles, forecast = walk.options[0].copy(), 0.0
        while walk.depth[0] >= 0:
            item_sets = np.full((capacity, len(walk.rows)), NO_ITEM, np.int32)
            figures = np.empty((capacity, 3), np.int64)
            n_rules, n_counted = advance(
                bitsets, walk, self.min_hits, self.min_confidence, item_sets, figures, 16 * _CHUNK
            )
            self.considered += n_counted
            if not forecast and self.considered > most_sets * _FORECAST_AFTER:
                forecast = self._forecast(singles)
            if walk.depth[0] >= 0 and max(self.considered, forecast) > most_sets:
                raise self.too_large("is too large a search", "use fewer columns, ")
            chunk = Mined(item_sets[:n_rules], *figures[:n_rules].T)
            yield chunk.take(np.flatnonzero(chunk.lifts(self.table.totals) >= self.limits.min_lift))

    def must_match(self, least_lift: float, hits: int) -> None:
        """Skip what cannot equal a rule with this lift and these hits."""
        self._raise_confidence(least_lift)
        totals = self.table.totals
        highest = totals.sum() / np.maximum(totals, 1)
        self.min_hits[(highest == least_lift) & (self.min_hits < hits)] = hits
        self.min_hits[self.min_confidence > 1] = _NEVER

    def too_large(self, problem: str, remedy: str) -> InputError:
        return InputError(
            f"Mining {len(self.table.items):,} conditions with min_support="
            f"{self.limits.min_support} and max_length={self.limits.max_length} {problem}. "
            f"Raise min_support, {remedy}or lower max_length."
        )

    def _raise_confidence(self, least_lift: float) -> None:
        needed = confidence_for(least_lift, self.table.totals)
        self.min_confidence = np.maximum(self.min_confidence, needed)

    def _forecast(self, singles: ItemSets) -> float:
        """Estimate how many sets the whole search counts, from random paths down it (Knuth)."""
        bitsets, rng, total = self.table.bitsets, np.random.default_rng(0), 0.0
        for _ in range(_PROBES):
            prefix, options, paths = singles[:0], singles, 1.0
            while len(options):
                total += paths * len(options)
                room = self.limits.max_length - bitsets.sizes[prefix].sum()
                if room < 2:
                    break
                sets = np.column_stack([np.tile(prefix, (len(options), 1)), options])
                counts = count_sets(bitsets, sets, bitsets.everyone)
                options = options[(counts >= self.min_hits).any(axis=1)]
                if not len(options):
                    break
                paths, taken = paths * len(options), rng.integers(len(options))
                item, later = options[taken], options[taken + 1 :]
                fits = bitsets.sizes[later] <= room - bitsets.sizes[item]
                prefix = np.append(prefix, item)
                options = later[fits & (bitsets.slots[later] != bitsets.slots[item])]
        return total / _PROBES

    def _start(self) -> Walk:
        bitsets, max_length = self.table.bitsets, self.limits.max_length
        singles = np.flatnonzero(bitsets.sizes <= max_length).astype(np.int32)
        counts = count_sets(bitsets, singles[:, None], bitsets.everyone)
        # Rare items first: their prefixes have the fewest frequent options to pair up.
        singles = singles[np.argsort(counts.sum(axis=1), kind="stable")]
        depths = max(min(max_length, len(np.unique(bitsets.slots))), 2)
        return Walk(
            depth=np.zeros(1, np.int64),
            rows=np.tile(bitsets.everyone, (depths, 1)),
            options=np.tile(singles, (depths, 1)),
            n_options=np.full(depths, len(singles)),
            taken=np.full(depths, -1),
            room=np.full(depths, min(max_length, 2 * depths), np.int64),
        )


def _joined(chunks: Sequence[Mined]) -> Mined:
    return Mined(*map(np.concatenate, zip(*chunks, strict=True)))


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
