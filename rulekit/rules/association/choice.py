"""The few rules to show: each is the one that tells most about people whom the others miss."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

import numpy as np

from rulekit.rules.association.items import NO_ITEM, ItemTable
from rulekit.rules.association.kernels import ItemSets, count_sets, intersect
from rulekit.rules.association.search import PROMISING, Candidates, enrichment


def choose_diverse(
    table: ItemTable, pools: Sequence[Candidates], n_rules: int
) -> list[tuple[ItemSets, int]]:
    """Return up to ``n_rules`` (item set, class), taken from each class in turn, rarest first."""
    rarest_first = sorted(pools, key=lambda pool: table.totals[pool.label])
    turns = chain.from_iterable(zip_longest(*(_cover(table, pool) for pool in rarest_first)))
    return list(islice((chosen for chosen in turns if chosen is not None), n_rules))


def _cover(table: ItemTable, pool: Candidates) -> Iterator[tuple[ItemSets, int]]:
    """Yield the rule most enriched among the people not yet covered, until none is."""
    bitsets, sets, totals = table.bitsets, pool.item_sets, table.totals
    families = _families(table, sets)
    uncovered, newly = bitsets.everyone.copy(), np.empty_like(bitsets.everyone)
    while len(sets):
        counts = count_sets(bitsets, sets, uncovered)
        gains = enrichment(table, pool.label, counts, totals)
        best = int(gains.argmax())  # on a tie the first, which is the shortest
        if gains[best] < PROMISING:
            return
        yield sets[best], pool.label
        intersect(bitsets.bits, sets[best], uncovered, newly)
        uncovered, totals = uncovered ^ newly, totals - counts[best]
        remain = (families != families[best]).any(axis=1) & (counts[:, pool.label] > 0)
        sets, families = sets[remain], families[remain]


def _families(table: ItemTable, sets: ItemSets) -> ItemSets:
    """Number the items so that rules which differ only in their cut points look the same."""
    slots = table.bitsets.slots
    is_level = np.array([item[0].op == "in" for item in table.items], bool)
    firsts = np.where(is_level, np.arange(len(slots)), np.searchsorted(slots, slots))
    return np.append(firsts, NO_ITEM).astype(np.int32)[sets]
