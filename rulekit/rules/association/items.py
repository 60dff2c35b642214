"""A table as items (conditions on one variable), each with the rows it covers as a bitset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit.forest.binning import MISSING, ColumnBins
from rulekit.forest.bitsets import pack
from rulekit.rules.base import as_repeats
from rulekit.rules.rule import Condition

ItemKind = Literal["thresholds", "levels"]
NO_ITEM = -1
"""Pads a row of item numbers."""
_WEIGHT_BITS = 30


class Bitsets(NamedTuple):
    """What the kernels count on. A word holds rows of one class and one weight.

    Attributes:
        bits: The rows of each item, shape (items, words).
        everyone: All rows, shape (words,).
        class_starts: Class ``c`` owns the words from ``class_starts[c]`` to the next start.
        word_weights: Whole-number weights, so that sums are exact. Empty if all are equal.
        slots: Items with the same slot never share a rule: one implies or excludes the other.
        sizes: The number of conditions in each item.
    """

    bits: NDArray[np.uint64]
    everyone: NDArray[np.uint64]
    class_starts: NDArray[np.int64]
    word_weights: NDArray[np.int64]
    slots: NDArray[np.int64]
    sizes: NDArray[np.int64]


@dataclass(frozen=True)
class ItemTable:
    """The items of a table, with each class's ``totals`` in the units that the kernels count.

    ``people_per_unit`` turns those into effective people (Kish), for significance tests.
    """

    items: tuple[tuple[Condition, ...], ...]
    bitsets: Bitsets
    totals: NDArray[np.int64]
    people_per_unit: float

    def conditions(self, numbers: NDArray[np.int32]) -> tuple[Condition, ...]:
        return tuple(part for item in numbers[numbers != NO_ITEM] for part in self.items[item])


class _Item(NamedTuple):
    conditions: tuple[Condition, ...]
    first_bin: int
    last_bin: int
    is_upper_bound: bool = False


def item_table(
    X: pd.DataFrame,
    classes: NDArray[np.intp],
    weights: NDArray[np.float64],
    bins: Sequence[ColumnBins],
    kind: ItemKind,
) -> ItemTable:
    """Return the items of ``X``, whose rows belong to ``classes`` numbered from 0."""
    units = _whole_weights(weights)
    places, word_classes, word_weights = _lay_out(classes, units)
    items, bits, slots = [], [np.empty((0, len(word_classes)), np.uint64)], []
    binned = np.full(64 * len(word_classes), MISSING, np.uint8)
    for number, column in enumerate(bins):
        values = X[column.variable]
        binned[places] = column.assign(values)
        for item in _items(column, values, kind):
            items.append(item.conditions)
            slots.append(2 * number + item.is_upper_bound)
            bits.append(pack((binned >= item.first_bin) & (binned <= item.last_bin)))
    binned[places] = 0
    bitsets = Bitsets(
        bits=np.vstack(bits),
        everyone=pack(binned == 0),
        class_starts=np.searchsorted(word_classes, np.arange(classes.max() + 2)),
        word_weights=word_weights if units.max() > 1 else word_weights[:0],
        slots=np.array(slots, np.int64),
        sizes=np.array([len(item) for item in items], np.int64),
    )
    totals = np.bincount(classes, units).astype(np.int64)
    _, relative = as_repeats(weights)
    people = len(relative) ** 2 / np.square(relative).sum()
    return ItemTable(tuple(items), bitsets, totals, float(people / totals.sum()))


def _whole_weights(weights: NDArray[np.float64]) -> NDArray[np.int64]:
    if np.ptp(weights) == 0:
        return np.ones(len(weights), np.int64)
    # Scaling by a power of two leaves whole-number weights exact.
    scaled = np.ldexp(weights, _WEIGHT_BITS - np.frexp(weights.max())[1])
    return np.rint(scaled).clip(min=1).astype(np.int64)


def _lay_out(
    classes: NDArray[np.intp], units: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Return each row's bit, and each word's class and weight."""
    keys = (classes << (_WEIGHT_BITS + 1)) + units
    order = np.argsort(keys, kind="stable")
    _, firsts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
    words = -(-sizes // 64)
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) + np.repeat(64 * (words.cumsum() - words) - firsts, sizes)
    examples = np.repeat(order[firsts], words)
    return places, classes[examples], units[examples]


def _items(column: ColumnBins, values: pd.Series, kind: ItemKind) -> Iterator[_Item]:
    name, levels = column.variable, column.levels
    if levels is None and kind == "levels" and column.discrete:
        levels = tuple(np.unique(values.dropna()).tolist())
    if levels is not None:
        for place, level in enumerate(levels):
            yield _Item((Condition(name, "in", [level]),), place, place)
    elif kind == "thresholds":
        for place, cut in enumerate(column.cuts):
            yield _Item((Condition(name, ">=", cut),), place + 1, column.size - 1)
        for place, cut in enumerate(column.cuts):
            yield _Item((Condition(name, "<", cut),), 0, place, is_upper_bound=True)
    elif column.cuts:
        for place in range(column.size):
            lower = [Condition(name, ">=", cut) for cut in column.cuts[:place][-1:]]
            upper = [Condition(name, "<", cut) for cut in column.cuts[place:][:1]]
            yield _Item((*lower, *upper), place, place)
