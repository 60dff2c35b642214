from datetime import date

import numpy as np
import polars as pl
import pytest

from rulekit.cohort.decoding import decode
from rulekit.cohort.vocabulary import vocabulary
from rulekit.errors import InputError
from rulekit.tables.cells import UNREADABLE, parse_dates, to_dates, to_numbers
from rulekit.tables.notes import Note


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "2e-3", "\N{MINUS SIGN}4", None], [1.234, 0.002, -4, np.nan]),
        (["1,234", "0,5", "1.234,5"], [1.234, 0.5, 1234.5]),
        (["1,234", "1,234.5", "12"], [1234, 1234.5, 12]),
        (["1 234", "12'345", "1\xa0234,5"], [1234, 12345, 1234.5]),
    ],
)
def test_spellings_of_numbers(cells, expected):
    notes = []
    np.testing.assert_equal(to_numbers(pl.Series("x", cells), notes), expected)
    assert notes == []


@pytest.mark.parametrize("cells", [["1,234", "12"], ["0,5", "1,234.5"], ["0,5", "1.234"]])
def test_ambiguous_numbers_are_refused(cells):
    with pytest.raises(InputError, match="decimals or thousands"):
        to_numbers(pl.Series("x", cells), [])


def test_a_tenth_may_be_unreadable_and_no_more():
    notes = []
    to_numbers(pl.Series("x", ["1"] * 90 + [">1700"] * 10), notes)
    assert notes == [Note("x", 10, UNREADABLE)]
    with pytest.raises(InputError, match=r"11 of 100 values are not numbers.*>1700"):
        to_numbers(pl.Series("x", ["1"] * 89 + [">1700"] * 11), notes)


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%m-%d 00:00:00.0", "%Y-%m-%dT23:30:00+02:00"),
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y 1:05 PM"),
        *("%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%d%b%Y"),
    ],
)
def test_spellings_of_dates(pattern):
    dates = [date(2024, 2, 1), date(1999, 11, 30)]
    cells = pl.Series("seen", [day.strftime(pattern) for day in dates])
    assert to_dates(cells, []).to_list() == dates


@pytest.mark.parametrize("cells", [["01/02/2024"], ["01/02/2024", "13/02/2024", "02/13/2024"]])
def test_ambiguous_dates_are_refused(cells):
    with pytest.raises(InputError, match="day or the month"):
        to_dates(pl.Series("seen", cells), [])


@pytest.mark.parametrize("count", [2, 8, 25, 200])
@pytest.mark.parametrize("first", [-1500, 9000, 13_000])  # from 1965, 1994 and 2005
def test_dates_with_two_digit_years_are_right_or_refused(first, count):
    random = np.random.default_rng(count)
    for pattern in ("%d-%m-%y", "%m/%d/%y", "%y/%m/%d 10:30", "%y-%m-15", "15.%m.%y") * 3:
        days = (first + random.integers(0, 6000, count)).astype("datetime64[D]").tolist()
        days = [day.replace(day=15) if "15" in pattern else day for day in days]
        cells = pl.Series("seen", [day.strftime(pattern) for day in days])
        try:
            assert to_dates(cells, []).to_list() == days
        except InputError:
            assert count < 200 or "15" in pattern


@pytest.mark.parametrize(
    ("cells", "format"),
    [
        (["10/05/14", "68/11/02 09:30", "2001-02-03 00:00:00"], "%y/%m/%d"),
        (["140510", "021168", "030201"], "%d%m%y"),
        (["05/14/2010 10:00", "11/02/1968 11:00", "02/03/2001 12:00"], "%m/%d/%Y %H:%M"),
    ],
)
def test_a_stated_format_settles_the_order(cells, format):
    expected = [date(2010, 5, 14), date(1968, 11, 2), date(2001, 2, 3)]
    assert to_dates(pl.Series("seen", cells), [], format).to_list() == expected


@pytest.mark.parametrize(
    ("format", "message"), [("%d/%m/%Y", "two digits"), ("dd/mm/yy", "format"), ("%Q", "format")]
)
def test_a_format_that_does_not_fit_is_refused(format, message):
    with pytest.raises(InputError, match=message):
        to_dates(pl.Series("seen", ["10/05/14", "11/05/22"]), [], format)


def test_years_that_may_lie_in_either_century_are_refused():
    with pytest.raises(InputError, match="century"):
        to_dates(pl.Series("born", ["13/05/22", "14/05/60"]), [])


def test_numbers_too_large_or_small_to_be_measurements_are_refused():
    with pytest.raises(InputError, match="'tau' has numbers beyond"):
        to_numbers(pl.Series("tau", ["1", "-1.79e308"]), [])
    with pytest.raises(InputError, match="'tau' has only numbers under"):
        to_numbers(pl.Series("tau", ["0", "2.6e-309", None]), [])


def test_a_level_may_be_written_in_words():
    cells = pl.Series("SEX", ["Male", "FEMALE", "2", "9", None])
    np.testing.assert_equal(decode(cells, vocabulary()["SEX"], []), [1, 2, 2, np.nan, np.nan])


def test_nan_among_numbers_is_blank():
    notes = []
    decoded = decode(pl.Series("SEX", [1.0, np.nan]), vocabulary()["SEX"], notes)
    np.testing.assert_equal(decoded, [1, np.nan])
    assert notes == []


def test_iso_dates_read_the_same_alone_as_beside_another_spelling():
    cells = ["2024-02-29", "2023-02-29", "1999-1-5", None, "2024-13-01"]
    expected = [date(2024, 2, 29), None, date(1999, 1, 5), None, None]
    for others in ([], ["5 May 2020"]):
        for dates in parse_dates(pl.Series("seen", cells + others)):
            assert dates.to_list()[: len(cells)] == expected


def test_excels_numbers_for_dates_are_read_and_other_programs_refused():
    expected = [date(2020, 1, 1), date(2024, 2, 29)]
    assert to_dates(pl.Series("seen", ["43831", "45351.75"]), []).to_list() == expected
    with pytest.raises(InputError, match="not dates"):
        to_dates(pl.Series("seen", ["21915", "23435"]), [])


def test_a_refusal_quotes_no_text_that_few_people_hold():
    with pytest.raises(InputError, match=r"not numbers\. Restore"):
        to_numbers(pl.Series("x", ["1", "see Mrs Smith", "see Mrs Smith"]), [])
    with pytest.raises(InputError, match="form is '# kg'"):
        to_numbers(pl.Series("x", [f"{n} kg" for n in range(60, 80)]), [])


@pytest.mark.parametrize("placeholder", ["1900-01-01", "1970-01-01", "2104-05-06", "9999-12-31"])
def test_a_placeholder_among_dates_is_missing_and_counted(placeholder):
    real, notes = [f"{year}-03-15" for year in range(2000, 2025)], []
    dates = to_dates(pl.Series("seen", [placeholder, None, *real]), notes)
    assert dates.cast(pl.String).to_list() == [None, None, *real]
    assert [note.count for note in notes] == [1]


def test_dates_of_midlife_and_shifted_dates_are_kept():
    for years in ([1970] * 5 + [2002] * 20, range(2110, 2190, 3)):
        assert not to_dates(pl.Series("seen", [f"{year}-03-15" for year in years]), []).has_nulls()
