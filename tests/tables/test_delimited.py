import csv
import io

import numpy as np
import pytest

from rulekit.tables import delimited, row_lengths
from rulekit.tables.find import find_sources
from tests.tables.typed_files import written

NUMBERS = {"1": 1, "-0.25": -0.25, "": None, "NA": None, "NaN": None}
TEXTS = ["a,b", 'say "hi"', "two\nlines", "x" * 70]


@pytest.mark.parametrize("seed", range(20))
def test_rows_and_their_numbers_do_not_depend_on_where_parts_begin(monkeypatch, tmp_path, seed):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(row_lengths, "_BLOCK_LENGTH", int(random.integers(1, 60)))
    monkeypatch.setattr(delimited, "_PART_BYTES", int(random.integers(1, 200)))
    text, expected = io.StringIO(), {}
    writer = csv.writer(text, quoting=seed % 2)
    writer.writerows([["A title"], ["number", "not\nread", "text"]])
    for row in range(1, 41):
        if random.random() < 0.2:
            text.write(random.choice(["\n", "\r\n", ",\n", ",,,,\n"]))
        else:
            number, words = random.choice(list(NUMBERS)), random.choice(TEXTS)
            writer.writerow([number, random.choice(TEXTS), words])
            expected[row] = (words, NUMBERS[number])
    (source,) = find_sources(written(tmp_path, text.getvalue()))
    rows, cells = source.read_numbered(["text", "number"], {"number"})
    assert dict(zip(rows, cells.rows(), strict=True)) == expected


def test_a_word_in_the_last_part_keeps_its_column_as_text(monkeypatch, tmp_path):
    monkeypatch.setattr(row_lengths, "_BLOCK_LENGTH", 1)
    monkeypatch.setattr(delimited, "_PART_BYTES", 1)
    (source,) = find_sources(written(tmp_path, "a,b\n1,2\n3,4\nfive,6\n"))
    assert source.read(["a"], {"a"})["a"].to_list() == ["1", "3", "five"]


@pytest.mark.parametrize("top", ['"A\rtitle"\na,b\n', 'a,"b\r"\n', "A title\r\r\na,b\r\r\n"])
def test_a_lone_carriage_return_above_the_rows_costs_none(tmp_path, top):
    (source,) = find_sources(written(tmp_path, top + "1,2\n3,4\n"))
    assert source.read(["a", "b"]).rows() == [("1", "2"), ("3", "4")]
