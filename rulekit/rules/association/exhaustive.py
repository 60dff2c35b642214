"""The exhaustive search: every rule within given limits, or the true best few by lift."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from rulekit._validation import check_choice, check_count
from rulekit.errors import InputError
from rulekit.rules.association.items import NO_ITEM, ItemKind, ItemTable
from rulekit.rules.association.kernels import Integers, ItemSets, Walk, advance, count_sets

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
                "`min_support` is a fraction of all people, above 0 and below 1 "
                f"(0.05 means 5%), not {self.min_support!r}."
            )
        if not 0 <= self.min_confidence <= 1:
            raise InputError(
                f"`min_confidence` is a fraction from 0 to 1, not {self.min_confidence!r}."
            )
        if not self.min_lift >= 0:
            raise InputError(f"`min_lift` must be 0 or more, not {self.min_lift!r}.")
        check_count("max_length", self.max_length)
        check_choice("items", self.items, get_args(ItemKind))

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
