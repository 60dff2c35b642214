import numpy as np
import pytest
from numba import njit

from rulekit.forest.bitsets import pack, popcount


@pytest.mark.parametrize("n_rows", [1, 63, 64, 65, 200])
def test_each_row_has_its_own_bit_and_the_padding_is_empty(n_rows):
    members = np.random.default_rng(n_rows).random((3, n_rows)) < 0.5
    for words, rows in zip(pack(members), members, strict=True):
        assert len(words) == -(-n_rows // 64)
        packed = sum(int(word) << 64 * place for place, word in enumerate(words))
        assert packed == sum(1 << int(row) for row in np.flatnonzero(rows))


def test_popcount_counts_every_bit():
    count = njit(lambda word: popcount(word))
    for word in (0, 1, 2**63, 2**64 - 1, 0xF0F0_0000_0001):
        assert count(np.uint64(word)) == word.bit_count()
