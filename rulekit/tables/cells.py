"""Turn a column of cells into numbers, dates or labels.

Each function counts what it cannot read in ``notes``, under the column's name, and refuses a
column that is largely unreadable, since that means the wrong coding rather than a slip.
"""

import unicodedata
from collections.abc import Mapping

import polars as pl

from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.tables.notes import Note

DAYS_PER_YEAR = 365.25
DECIMAL_COMMA = r"^[-+]?(0,\d+|\d{4,},\d+|\d+,(\d{1,2}|\d{4,}))([eE][-+]?\d+)?$"
"""A number whose comma cannot mark thousands."""
POINT_THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
UNREADABLE = "values that could not be read were made missing"

_DATES = "dates"
_TOLERATED_SHARE = 0.1
_TOLERATED_COUNT = 4
_COMMA_DECIMALS = r"^[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*),\d+([eE][-+]?\d+)?$"
_COMMA_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_SPACED_THOUSANDS = r"^[-+]?[1-9]\d{0,2}([\s'\u2019]\d{3})+([.,]\d+)?$"
_TIME_OF_DAY = r"(?i)[T\s,]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([AP]M)?\s*(Z|UTC|[-+]\d\d:?\d\d)?$"
_ISO_DATE = r"^\d{4}-\d\d?-\d\d?$"
_DATE_FORMATS = {
    _ISO_DATE: "%Y-%m-%d",
    r"^(19|20)\d{6}$": "%Y%m%d",
    r"^\d\d?-[A-Za-z]+-\d{4}$": "%d-%B-%Y",
    r"^\d\d?-[A-Za-z]+-\d\d$": "%d-%B-%y",
    r"^\d\d?[A-Za-z]{3}\d{4}$": "%d%b%Y",
    r"^[A-Za-z]+-\d\d?-\d{4}$": "%B-%d-%Y",
}
_LATE_IN_MONTH, _MANY_DATES = 29, 40
_YEAR_LAST = {r"^\d\d?-\d\d?-\d{4}$": "%Y", r"^\d\d?-\d\d?-\d\d$": "%y"}


def fold(text: str) -> str:
    """Return ``text`` without the differences of case and spacing."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def is_largely(bad: int, filled: int) -> bool:
    """Tell whether so many of a column's filled cells are bad that they cannot be slips."""
    return 2 * bad > filled or bad > max(_TOLERATED_COUNT, _TOLERATED_SHARE * filled)


def parse_numbers(cells: pl.Series) -> pl.Series:
    """Return Float64, null where a cell is no finite number. An ambiguous comma is refused."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        numbers = _plainly_spelled(cells).cast(pl.Float64, strict=False)
    finite = numbers.is_finite()
    return numbers if finite.all() else numbers.set(~finite, None)


def to_numbers(cells: pl.Series, notes: list[Note]) -> Floats:
    """Return float64, with NaN where a cell is blank or not a number."""
    numbers = parse_numbers(cells)
    report_failures(cells, numbers.is_null(), "numbers", UNREADABLE, notes)
    return numbers.to_numpy(writable=True)


def to_labels(cells: pl.Series) -> pl.Series:
    """Return text in which whole numbers have no decimals, so that 1.0 and 1 are one label."""
    return cells.cast(pl.String).str.replace(r"^(-?\d+)\.0+$", "${1}")


def parse_dates(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return Dates, null where unreadable, taking 01/02/2024 day first and then month first."""
    if cells.dtype == pl.String and cells.str.contains(_ISO_DATE).all():  # usual, and far quicker
        dates = cells.str.to_date("%Y-%m-%d", strict=False)
        return dates, dates
    text = to_labels(cells).str.replace(_TIME_OF_DAY, "").str.replace_all(r"[\s,./-]+", "-")

    def read(formats: Mapping[str, str]) -> pl.Series:
        attempts = (
            pl.when(text.str.contains(shape)).then(text).str.to_date(pattern, strict=False)
            for shape, pattern in formats.items()
        )
        return pl.select(pl.coalesce(attempts)).to_series().alias(cells.name)

    plain = read(_DATE_FORMATS)
    day_first, month_first = (
        plain.fill_null(read({shape: order + year for shape, year in _YEAR_LAST.items()}))
        for order in ("%d-%m-", "%m-%d-")
    )
    return day_first, month_first


def to_dates(cells: pl.Series, notes: list[Note]) -> pl.Series:
    """Return Dates. The column itself must show whether the day or the month comes first."""
    day_first, month_first = parse_dates(cells)
    needs_day_first = (day_first.is_not_null() & month_first.is_null()).any()
    needs_month_first = (month_first.is_not_null() & day_first.is_null()).any()
    if needs_day_first == needs_month_first and (day_first != month_first).any():
        raise InputError(
            f"Column {cells.name!r} has dates like 01/02/2024, and does not show whether the "
            "day or the month comes first. Write them as YYYY-MM-DD."
        )
    if not needs_month_first and _year_may_lead(cells):
        raise InputError(
            f"Column {cells.name!r} has dates like 21-03-15, whose year may come first or last. "
            "Write them as YYYY-MM-DD."
        )
    dates = day_first.fill_null(month_first)
    if needs_month_first:
        dates = month_first.fill_null(day_first)
    report_failures(cells, dates.is_null(), _DATES, UNREADABLE, notes)
    return dates


def _year_may_lead(cells: pl.Series) -> bool:
    """Tell whether dates of three pairs of digits may be year, month and day.

    The signs: the last pair behaves as days do, or many dates with hyphens never start late.
    """
    text = cells.cast(pl.String)
    pairs = text.str.extract_groups(r"^(\d\d)\D\d\d\D(\d\d)\b").struct.unnest()
    first, last = (pair.drop_nulls().unique().cast(pl.Int8).to_numpy() for pair in pairs)
    if not len(last) or last.min() < 1 or last.max() > 31:
        return False
    if last.max() > first.max() and len(last) > len(first):
        return True
    is_one_day = len(last) == 1 < len(first)  # as where dates were blurred to the 15th
    are_many = text.filter(text.str.contains(r"^\d\d-")).n_unique() >= _MANY_DATES
    return first.max() < _LATE_IN_MONTH and (is_one_day or are_many)


def decimal_years(dates: pl.Series) -> Floats:
    """Return dates as years of 365.25 days, so that 2 July 2010 is about 2010.5."""
    return 1970 + dates.cast(pl.Int32).cast(pl.Float64).to_numpy() / DAYS_PER_YEAR


def points_may_mark_thousands(cells: pl.Series) -> bool:
    """Tell whether text cells have numbers with points, and all are like 1.250."""
    pointed = cells.filter(cells.str.contains(r"^[-+]?\d*\.\d+$"))
    return len(pointed) > 0 and pointed.str.contains(POINT_THOUSANDS).all()


def ambiguous_point(column: str, beside: str = "decimal commas") -> InputError:
    """Return the error for 1.234 beside numbers that suggest it means 1234."""
    return InputError(
        f"Column {column!r} has numbers like 1.234 beside {beside}, so the point may mark "
        "decimals or thousands. Save it with one decimal mark and no thousands separator."
    )


def _plainly_spelled(cells: pl.Series) -> pl.Series:
    """Rewrite decimal commas, thousands separators and typeset minus signs."""
    text = cells.str.replace("\N{MINUS SIGN}", "-")
    text = text.str.replace_all(r"[\s'\u2019]", "").zip_with(
        text.str.contains(_SPACED_THOUSANDS), text
    )
    decimals, thousands = text.str.contains(_COMMA_DECIMALS), text.str.contains(_COMMA_THOUSANDS)
    if not (decimals | thousands).any():
        return text
    marks_decimals, marks_thousands = (decimals & ~thousands).any(), (thousands & ~decimals).any()
    if marks_decimals == marks_thousands:
        raise InputError(
            f"Column {cells.name!r} has numbers like 1,234, where the comma may mark decimals or "
            "thousands. Save it with decimal points and no thousands separator."
        )
    if marks_thousands:
        return text.str.replace_all(",", "").zip_with(thousands, text)
    if text.str.contains(POINT_THOUSANDS).any():
        raise ambiguous_point(cells.name)
    pointed = text.str.replace_all(".", "", literal=True).str.replace(",", ".")
    return pointed.zip_with(decimals, text)


def report_failures(
    cells: pl.Series, failed: pl.Series, wanted: str, text: str, notes: list[Note]
) -> None:
    failed = failed & cells.is_not_null()
    if not failed.any():
        return
    bad = cells.filter(failed)
    bad = bad.drop_nans() if bad.dtype.is_float() else bad
    if is_largely(len(bad), cells.count()):
        problem = f"In column {cells.name!r}, {len(bad):,} of {cells.count():,} values are not"
        if wanted == _DATES:  # no example is quoted, since a date can identify a person
            raise InputError(f"{problem} dates. Write them as YYYY-MM-DD.")
        raise InputError(
            f"{problem} {wanted}; the commonest is {to_labels(bad).mode().sort()[0][:20]!r}. "
            "Restore the original coding, or give the column's codes in a map."
        )
    if len(bad):
        notes.append(Note(cells.name, len(bad), text))
