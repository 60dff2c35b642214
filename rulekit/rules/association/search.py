"""Rules for one class in which every condition earns its place.

A rule has earned its conditions if it beats each simpler rule, down to the one with no conditions,
by a margin that allows for the number of such comparisons.
Rules grow one item at a time from the most promising shorter ones.
"""

from dataclasses import dataclass
from itertools import combinations
from math import comb, log, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from rulekit._compile import inner, kernel
from rulekit.rules.association.exhaustive import Limits, confidence_for, lift
from rulekit.rules.association.items import NO_ITEM, Bitsets, ItemTable
from rulekit.rules.association.kernels import Integers, ItemSets, count_sets, intersect, overlap

ALPHA = 0.05
"""Shared out among the comparisons of each kind."""
PROMISING = 2.0
"""The z that each condition of a rule needs for the rule to be worth extending."""
_WORK_PER_LENGTH = 5 * 10**8
_WORK_PER_SET = 600
_FEWEST_EXTENDED = 50


@dataclass(frozen=True)
class Candidates:
    """One class's rules, as rows of item numbers padded on the left.

    ``narrowed`` holds (length, rules extended, rules worth extending) wherever some were left out.
    """

    label: int
    item_sets: ItemSets
    considered: int
    narrowed: tuple[tuple[int, int, int], ...]


def find_candidates(
    table: ItemTable, label: int, limits: Limits, min_hits: int, min_confidence: float
) -> Candidates:
    """Return the rules that enrich ``label`` most, meet the limits and earn their conditions."""
    bitsets, n_items = table.bitsets, len(table.items)
    longest = min(limits.max_length, len(np.unique(bitsets.slots)))
    work = max(n_items, 1) * (len(bitsets.everyone) + _WORK_PER_SET)
    most_extended = max(_WORK_PER_LENGTH // work, _FEWEST_EXTENDED)
    least_confidence = max(min_confidence, confidence_for(limits.min_lift, table.totals)[label])
    parents = np.empty((1, 0), np.int32)
    rules, narrowed, considered = [np.empty((0, max(longest, 1)), np.int32)], [], 0
    for length in range(1, longest + 1):
        is_last = length == longest
        # Every single item goes on, since two may matter only together.
        least_z = 0.0 if length == 1 else _margin(table, length - 1, 1) if is_last else PROMISING
        floors = (min_hits, float(least_confidence if is_last else 0), least_z)
        groups = bitsets.slots if is_last and length > 1 else np.arange(n_items)
        grown, counted = _extend(
            bitsets, parents, label, floors, groups, limits.max_length, table.people_per_unit
        )
        considered += counted
        sets = _distinct(grown)
        counts = count_sets(bitsets, sets, bitsets.everyone)
        fits = _within_limits(counts, table.totals, label, min_confidence, limits.min_lift)
        earned = _earned(table, label, sets[fits], counts[fits])
        rules.append(np.pad(earned, ((0, 0), (longest - length, 0)), constant_values=NO_ITEM))
        if not is_last:
            ranked = _most_promising(table, label, sets, counts)
            parents = ranked[:most_extended]
            if len(ranked) > most_extended:
                narrowed.append((length, most_extended, len(ranked)))
    return Candidates(label, np.concatenate(rules), considered, tuple(narrowed))


def enrichment(
    table: ItemTable, label: int, counts: Integers, among: Integers
) -> NDArray[np.float64]:
    """Return the z by which the people in ``counts`` have the label more than others ``among``.

    Both are weights by class, and ``among`` is one row for all or one for each.
    """
    among = np.broadcast_to(among, counts.shape)
    cells = [counts[:, label], counts.sum(axis=1), among[:, label], among.sum(axis=1)]
    return _z_scores(np.array(cells), table.people_per_unit)


def _margin(table: ItemTable, n_kept: int, n_added: int) -> float:
    """Return the z that items must gain when added to a simpler rule, by Bonferroni's bound.

    Simpler rules are counted by their variables: neighbouring cuts make nearly the same test.
    """
    n_variables = len({item[0].variable for item in table.items})
    comparisons = max(comb(n_variables, n_kept), 1) * comb(len(table.items), n_added)
    return float(-ndtri(ALPHA / comparisons))


def _within_limits(
    counts: Integers, totals: Integers, label: int, min_confidence: float, min_lift: float
) -> NDArray[np.bool_]:
    covered = counts.sum(axis=1)
    lifts = lift(counts, covered[:, None], totals, totals.sum())
    is_confident = counts[:, label] / covered >= min_confidence
    if len(totals) > 2:  # or "-> AD" could be said of people who mostly have MCI
        is_confident &= counts.argmax(axis=1) == label
    return is_confident & (lifts[:, label] >= min_lift) & (lifts.argmax(axis=1) == label)


def _earned(table: ItemTable, label: int, sets: ItemSets, counts: Integers) -> ItemSets:
    length = sets.shape[1]
    for n_kept in range(length):
        margin = _margin(table, n_kept, length - n_kept)
        for kept in combinations(range(length), n_kept):
            beats = _gain_over(table, label, sets, counts, kept) >= margin
            sets, counts = sets[beats], counts[beats]
        if len(sets) == 0:
            break
    return sets


def _most_promising(table: ItemTable, label: int, sets: ItemSets, counts: Integers) -> ItemSets:
    """Order the sets worth extending: the best cuts of each combination of variables come first."""
    length = sets.shape[1]
    for kept in combinations(range(length), length - 1) if length > 1 else ():
        promises = _gain_over(table, label, sets, counts, kept) >= PROMISING
        sets, counts = sets[promises], counts[promises]
    strength = enrichment(table, label, counts, table.totals)
    slots = table.bitsets.slots[sets]
    order = np.lexsort((-strength, *slots.T))
    places = np.arange(len(order))
    turn = places - np.maximum.accumulate(places * _differs_from_previous(slots[order]))
    is_depleted = strength[order] <= 0
    return sets[order[np.lexsort((-strength[order], turn, is_depleted))]]


def _gain_over(
    table: ItemTable, label: int, sets: ItemSets, counts: Integers, kept: tuple[int, ...]
) -> NDArray[np.float64]:
    """Return the z by which each rule beats the simpler one made of its items at ``kept``."""
    if not kept:
        return enrichment(table, label, counts, table.totals)
    simpler = np.ascontiguousarray(sets[:, kept])
    order = np.lexsort(simpler.T[::-1])
    is_new = _differs_from_previous(simpler[order])
    distinct = count_sets(table.bitsets, simpler[order[is_new]], table.bitsets.everyone)
    among = np.empty_like(counts)
    among[order] = distinct[is_new.cumsum() - 1]
    return enrichment(table, label, counts, among)


def _distinct(sets: ItemSets) -> ItemSets:
    sets = np.sort(sets, axis=1)
    sets = sets[np.lexsort(sets.T[::-1])]
    return sets[_differs_from_previous(sets)]


def _differs_from_previous(rows: NDArray[np.integer]) -> NDArray[np.bool_]:
    return np.count_nonzero(np.diff(rows, axis=0, prepend=NO_ITEM), axis=1) > 0


@inner
def _z(hits: int, covered: int, all_hits: int, all_covered: int, people_per_unit: float) -> float:
    """Return the root of the likelihood-ratio statistic, with Yates's correction; 0 if depleted."""
    if covered == 0:
        return 0.0
    n, inside = all_covered * people_per_unit, covered * people_per_unit
    share = all_hits / all_covered
    excess = hits * people_per_unit - inside * share - 0.5
    if excess <= 0:
        return 0.0
    statistic = 0.0
    for people, sign in ((inside, 1.0), (n - inside, -1.0)):
        with_label, without = people * share, people * (1 - share)
        statistic += (with_label + sign * excess) * log(1 + sign * excess / with_label)
        statistic += (without - sign * excess) * log(1 - sign * excess / without)
    return sqrt(max(2 * statistic, 0.0))


@inner
def _z_squared_bound(hits: int, covered: int, all_hits: int, all_covered: int) -> float:
    """Return twice Pearson's statistic, which the likelihood ratio's never exceeds. No logs."""
    share = all_hits / all_covered
    variance = covered * (1 - covered / all_covered) * share * (1 - share)
    return 2 * (hits - covered * share) ** 2 / variance if variance > 0 else 0.0


@kernel
def _z_scores(cells: Integers, people_per_unit: float) -> NDArray[np.float64]:
    scores = np.empty(cells.shape[1])
    for at in range(len(scores)):
        scores[at] = _z(cells[0, at], cells[1, at], cells[2, at], cells[3, at], people_per_unit)
    return scores


@kernel
def _extend(
    bitsets: Bitsets,
    parents: ItemSets,
    label: int,
    floors: tuple[int, float, float],
    groups: Integers,
    max_length: int,
    people_per_unit: float,
) -> tuple[ItemSets, int]:
    """Add to each parent the best item of each group (a run of equal numbers) over the floors.

    The floors are on hits, confidence and z against the parent. Also returns the sets counted.
    """
    bits, everyone, starts, weights, slots, sizes = bitsets
    grown = np.empty((len(parents) * len(bits), parents.shape[1] + 1), np.int32)
    rows, start, stop = np.empty(len(everyone), np.uint64), starts[label], starts[label + 1]
    n_grown, n_counted, least_bound = 0, 0, floors[2] ** 2 / people_per_unit
    end, as_item = len(rows), rows.reshape(1, -1)
    for parent in parents:
        intersect(bits, parent, everyone, rows)
        all_hits = overlap(rows, as_item, np.int64(0), weights, start, stop)
        all_covered = overlap(rows, as_item, np.int64(0), weights, starts[0], end)
        best_z, best_group = 0.0, -1
        for item in range(len(bits)):
            length = sizes[item]
            for held in parent:
                length += sizes[held] if slots[held] != slots[item] else max_length
            if length > max_length:
                continue
            n_counted += 1
            hits = overlap(rows, bits, item, weights, start, stop)
            if hits < floors[0]:
                continue
            covered = hits + overlap(rows, bits, item, weights, starts[0], start)
            covered += overlap(rows, bits, item, weights, stop, end)
            if hits / covered < floors[1]:
                continue
            if _z_squared_bound(hits, covered, all_hits, all_covered) < least_bound:
                continue
            z = _z(hits, covered, all_hits, all_covered, people_per_unit)
            if z >= floors[2] and (groups[item] != best_group or z > best_z):
                n_grown += groups[item] != best_group
                best_z, best_group = z, groups[item]
                for place in range(len(parent)):
                    grown[n_grown - 1, place] = parent[place]
                grown[n_grown - 1, -1] = item
    return grown[:n_grown], n_counted
