import csv
import io

import numpy as np
import pytest

from rulekit.cohort import delimited
from rulekit.errors import InputError

CELLS = ["1", "", "a,b", 'say "hi"', "two\nlines,\nor three", "x" * 70, '","']


@pytest.mark.parametrize("seed", range(20))
def test_the_row_that_is_too_long_or_short_is_found_across_blocks(monkeypatch, seed):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", int(random.integers(1, 400)))
    rows = [["1", *random.choice(CELLS, 3)] for _ in range(30)]

    def check():
        text = io.StringIO()
        csv.writer(text, quoting=seed % 2).writerows(rows)
        dialect = delimited.Dialect(",", 0, list("abcd"), decimal_comma=False)
        delimited.check_row_lengths("t", io.BytesIO(text.getvalue().rstrip().encode()), dialect)

    check()
    bad, length = random.integers(30), random.choice([1, 3, 5])
    rows[bad] = [*rows[bad], "2"][:length]
    with pytest.raises(InputError, match=f"Row {bad + 1} of t has {length} cells"):
        check()
