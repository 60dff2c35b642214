import csv
import io

import numpy as np
import pytest

from rulekit.errors import InputError
from rulekit.tables import row_lengths
from rulekit.tables.dialect import Dialect

CELLS = ["1", "", "a,b", 'say "hi"', "two\nlines,\nor three", "x" * 70, '","']


@pytest.mark.parametrize("seed", range(20))
def test_the_row_that_is_too_long_or_short_is_found_across_blocks(monkeypatch, seed):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(row_lengths, "_BLOCK_LENGTH", int(random.integers(1, 400)))
    rows = [["1", *random.choice(CELLS, 3)] for _ in range(30)]

    def check():
        text = io.StringIO()
        csv.writer(text, quoting=seed % 2).writerows(rows)
        dialect = Dialect(",", 0, list("abcd"), decimal_comma=False)
        body = text.getvalue().rstrip()
        blocks = list(row_lengths.checked_blocks("t", io.StringIO(body), dialect))
        assert b"".join(blocks).decode() == body

    check()
    bad, length = random.integers(30), random.choice([1, 3, 5])
    rows[bad] = [*rows[bad], "2"][:length]
    with pytest.raises(InputError, match=f"Row {bad + 1} of t has {length} cells"):
        check()
