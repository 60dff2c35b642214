"""Small ADNI files with the real header rows, and only the cells that a test names filled."""

import csv
from pathlib import Path

import numpy as np
from pandas.testing import assert_frame_equal

from rulekit.cohort.read import read_cohort

_LINES = Path(__file__).with_name("headers.txt").read_text().splitlines()
HEADERS = {name: text.split(",") for name, text in (line.split(": ") for line in _LINES)}
NAN = np.nan


def row(rid, visit, date="", **cells):
    """A row for any table: its header decides which of the names for a code or date is used."""
    keys = {"RID": rid, "VISCODE": visit, "VISCODE2": visit, "VISDATE": date, "EXAMDATE": date}
    return keys | cells


def write(path, header, rows):
    header = HEADERS[header] if isinstance(header, str) else header
    shared = {"VISCODE", "VISCODE2", "VISDATE", "EXAMDATE", "PHASE", "PTID"}
    unknown = {name.upper() for each in rows for name in each} - set(map(str.upper, header))
    assert unknown <= shared, f"not in the header: {unknown - shared}"
    with path.open("w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(header)
        for each in rows:
            cells = {name.upper(): cell for name, cell in each.items()}
            writer.writerow(cells.get(name.upper(), "") for name in header)
    return path


def read(path, **options):
    return read_cohort(path, **options)


def count(cohort, subject, words):
    return sum(
        note.count for note in cohort.notes if note.subject == subject and words in note.text
    )


def check(cohort, **expected):
    for name, values in expected.items():
        np.testing.assert_allclose(cohort.visits[name], values, atol=1e-9, err_msg=name)


def assert_same(first, second):
    assert_frame_equal(first.visits, second.visits, check_exact=True)
    assert_frame_equal(first.people, second.people, check_exact=True)
    assert list(first.codebook.items()) == list(second.codebook.items())
    assert first.digest == second.digest
