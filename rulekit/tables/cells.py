"""Turn a column of cells into numbers, dates or labels.

Each function counts what it cannot read in ``notes``, under the column's name, and refuses a
column that is largely unreadable, since that means the wrong coding rather than a slip.
"""

import unicodedata
from collections.abc import Mapping
from datetime import date

import numpy as np
import polars as pl

from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.tables.notes import Note

DAYS_PER_YEAR = 365.25
DECIMAL_COMMA = r"^[-+]?(0,\d+|\d{4,},\d+|\d+,(\d{1,2}|\d{4,}))([eE][-+]?\d+)?$"
"""A number whose comma cannot mark thousands."""
POINT_THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
EXCEL_DAYS = (31_048, 51_136)
"""Excel's numbers for 1985 to 2039. No other program gives them to dates that have passed."""
UNREADABLE = "values that could not be read were made missing"

_DATES = "dates"
_IMPOSSIBLE = "impossible dates, such as 1900-01-01, were made missing"
_EXCEL_1970 = 25_569
_TOLERATED_SHARE = 0.1
_TOLERATED_COUNT = 4
_LONGEST_CODE, _FEWEST_TO_QUOTE = 4, 10
_COMMA_DECIMALS = r"^[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*),\d+([eE][-+]?\d+)?$"
COMMA_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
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
_THREE_PAIRS = r"^(\d\d?)-(\d\d?)-(\d\d?)$"
_SHORT_YEAR = r"^\d\d?-(\d\d?|[A-Za-z]+)-\d\d?$"
_LONGEST_GAP_YEARS, _REAL_YEARS, _EPOCH_ALONE_UNTIL = 50, (1900, 2900), 1985
_FEWEST_TO_JUDGE = 20
_DATE_REMEDY = "Write them as YYYY-MM-DD, or give the `format` under [time] in a map."
_LARGEST = 1e30  # beyond it lie only other programs' codes for missing, and float32 overflows
_LIMIT = r"^(?:[<>]=?|[≤≥])\s*([-+]?[\d.,]+(?:[eE][-+]?\d+)?)\s*\*?$|^([\d.,]+)\s*\+$"
_BELOW_LIMIT = r"(?i)^((<|below)\s*(L?LO?[DQ]|DL|detection( limit)?)|BL?LO?[DQ]|BDL)$"
_ABOVE_LIMIT = r"(?i)^((>|above)\s*U?LO?Q|ALO?Q)$"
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
    if (numbers.abs() > _LARGEST).any():
        raise InputError(
            f"Column {cells.name!r} has numbers beyond {_LARGEST:g}. Change its unit or, if they "
            "stand for missing values, make them blank."
        )
    if (numbers != 0).any() and (numbers.abs() < 1 / _LARGEST).all():  # their squares would vanish
        raise InputError(
            f"Column {cells.name!r} has only numbers under {1 / _LARGEST:g}. Change its unit."
        )
    return numbers.to_numpy(writable=True)


def at_limits(cells: pl.Series, notes: list[Note]) -> pl.Series:
    """Return cells such as >470, <8 and 90+ as the limit. Blanks would lose just the extremes.

    A limit that is only named, as in <LOD, is the most extreme of twenty or more values.
    """
    if cells.dtype != pl.String:
        return cells
    if count := int(cells.str.contains(_LIMIT).sum()):
        notes.append(Note(cells.name, count, "values beyond a limit, such as >470, were set to it"))
        cells = cells.str.replace(_LIMIT, "${1}${2}")
    for pattern, end in ((_BELOW_LIMIT, "lowest"), (_ABOVE_LIMIT, "highest")):
        is_beyond = cells.str.contains(pattern).fill_null(False)
        if is_beyond.any() and (numbers := parse_numbers(cells)).count() >= _FEWEST_TO_JUDGE:
            text = f"values beyond a named limit, such as <LOD, were set to the {end} value"
            notes.append(Note(cells.name, int(is_beyond.sum()), text))
            extreme = numbers.min() if end == "lowest" else numbers.max()
            cells = cells.set(is_beyond, cells.filter(numbers == extreme)[0])
    return cells


def to_labels(cells: pl.Series) -> pl.Series:
    """Return text in which whole numbers have no decimals, so that 1.0 and 1 are one label."""
    return cells.cast(pl.String).str.replace(r"^(-?\d+)\.0+$", "${1}")


def parse_dates(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return Dates, null where unreadable, taking 01/02/2024 day first and then month first."""
    if cells.dtype == pl.String and cells.str.contains(_ISO_DATE).all():  # usual, and far quicker
        dates = cells.str.to_date("%Y-%m-%d", strict=False)
        return dates, dates
    text = _hyphenated(cells)

    def read(formats: Mapping[str, str]) -> pl.Series:
        attempts = (
            pl.when(text.str.contains(shape)).then(text).str.to_date(pattern, strict=False)
            for shape, pattern in formats.items()
        )
        return pl.select(pl.coalesce(attempts)).to_series().alias(cells.name)

    serial = cells.cast(pl.Float64, strict=False)
    serial = serial.set(~serial.is_between(*EXCEL_DAYS).fill_null(False), None)
    plain = read(_DATE_FORMATS).fill_null((serial - _EXCEL_1970).cast(pl.Int32).cast(pl.Date))
    day_first, month_first = (
        plain.fill_null(read({shape: order + year for shape, year in _YEAR_LAST.items()}))
        for order in ("%d-%m-", "%m-%d-")
    )
    return day_first, month_first


def to_dates(cells: pl.Series, notes: list[Note], format: str | None = None) -> pl.Series:
    """Return Dates, by a strftime ``format`` or else in the order that the column itself shows.

    A year of two digits is the latest that is not after next year.
    """
    if cells.dtype == pl.String and not format and cells.str.contains(_ISO_DATE).all():
        dates = cells.str.to_date("%Y-%m-%d", strict=False)  # usual, and far quicker
    else:
        text = _hyphenated(cells)
        dates = _in_format(cells, format) if format else _in_evident_order(cells, text)
        is_short = text.str.contains(_SHORT_YEAR) | ("%y" in (format or ""))
        if (is_short := is_short & ~text.str.contains(_ISO_DATE)).any():
            dates = _in_last_century(dates, is_short)
    report_failures(cells, dates.is_null(), _DATES, UNREADABLE, notes)
    if (is_placeholder := _placeholders(dates)).any():
        notes.append(Note(cells.name, int(is_placeholder.sum()), _IMPOSSIBLE))
        return pl.select(pl.when(~is_placeholder).then(dates).alias(dates.name)).to_series()
    return dates


def _placeholders(dates: pl.Series) -> pl.Series:
    """Mark what databases write for no date, and years that a long gap parts from the most."""
    years = dates.dt.year()
    seen, counts = np.unique(years.drop_nulls().to_numpy(), return_counts=True)
    is_real = (seen > _REAL_YEARS[0]) & (seen < _REAL_YEARS[1])
    seen, counts = seen[is_real], counts[is_real]
    if counts.sum() >= _FEWEST_TO_JUDGE:
        is_apart = np.diff(seen, prepend=seen[0]) > _LONGEST_GAP_YEARS
        is_epoch = seen[0] == 1970 and (dates == date(1970, 1, 1)).sum() == counts[0]
        is_apart[1:2] |= is_epoch & (seen[1:2] > _EPOCH_ALONE_UNTIL)
        spells = is_apart.cumsum()
        seen = seen[spells == np.bincount(spells, counts).argmax()]
    return years.is_not_null() & ~years.is_in(seen.tolist()).fill_null(False)


def _hyphenated(cells: pl.Series) -> pl.Series:
    return to_labels(cells).str.replace(_TIME_OF_DAY, "").str.replace_all(r"[\s,./-]+", "-")


def _in_format(cells: pl.Series, format: str) -> pl.Series:
    """Read ISO dates too, since that is how a workbook's true dates arrive."""
    text = to_labels(cells)
    day = text.str.replace(_TIME_OF_DAY, "")
    iso = day.set(~day.str.contains(_ISO_DATE).fill_null(False), None)
    try:
        whole, bare = (each.str.to_date(format, strict=False) for each in (text, day))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The date `format` {format!r} is not one like '%d/%m/%Y'.") from error
    dates = whole.fill_null(bare)
    if (dates.dt.year() < 1000).any():
        raise InputError(f"Column {cells.name!r} has years of two digits. Use %y in its `format`.")
    return dates.fill_null(iso.str.to_date("%Y-%m-%d", strict=False))


def _in_evident_order(cells: pl.Series, text: pl.Series) -> pl.Series:
    day_first, month_first = parse_dates(cells)
    if _year_leads(text):
        has_pairs = text.str.contains(_THREE_PAIRS)
        return text.str.to_date("%y-%m-%d", strict=False).zip_with(has_pairs, day_first)
    needs_day_first = (day_first.is_not_null() & month_first.is_null()).any()
    needs_month_first = (month_first.is_not_null() & day_first.is_null()).any()
    if needs_day_first == needs_month_first and (day_first != month_first).any():
        raise InputError(
            f"Column {cells.name!r} has dates like 01/02/2024, and does not show whether the "
            f"day or the month comes first. {_DATE_REMEDY}"
        )
    if needs_month_first:
        return month_first.fill_null(day_first)
    return day_first.fill_null(month_first)


def _year_leads(text: pl.Series) -> bool:
    """Tell whether dates like 21-03-15 start with the year, and refuse them if nothing shows it."""
    pairs = text.str.extract_groups(_THREE_PAIRS).struct.unnest().drop_nulls()
    if pairs.is_empty():
        return False
    first, middle, last = (pair.cast(pl.Int8).unique().sort().to_numpy() for pair in pairs)
    leads = last[0] >= 1 and last[-1] <= 31 and middle[-1] <= 12
    leads = leads and (pairs.to_series().str.len_chars() == 2).all()
    trails = first[0] >= 1 and first[-1] <= 31 and (pairs[:, 2].str.len_chars() == 2).all()
    if leads and trails:
        leads, trails = _fills_a_month(last), _fills_a_month(first)
    if leads == trails:
        raise InputError(
            f"Column {text.name!r} has dates like 21-03-15, whose year may come first or last. "
            + _DATE_REMEDY
        )
    return bool(leads)


def _fills_a_month(days: np.ndarray) -> bool:
    return len(days) >= 15 and days[0] <= 5 and days[-1] >= 29


def _in_last_century(dates: pl.Series, is_short: pl.Series) -> pl.Series:
    is_future = is_short & (dates.dt.year() > date.today().year + 1)
    dates = dates.dt.offset_by("-100y").zip_with(is_future.fill_null(False), dates)
    if (dates.dt.year().sort().diff() > _LONGEST_GAP_YEARS).any():
        raise InputError(
            f"Column {dates.name!r} has years of two digits whose century is unclear. "
            "Write them as YYYY-MM-DD."
        )
    return dates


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
    decimals, thousands = text.str.contains(_COMMA_DECIMALS), text.str.contains(COMMA_THOUSANDS)
    if not (decimals | thousands).any():
        return text
    marks_decimals, marks_thousands = (decimals & ~thousands).any(), (thousands & ~decimals).any()
    has_points = (text.str.contains(r"^[-+]?\d*\.\d+$") & ~text.str.contains(POINT_THOUSANDS)).any()
    marks_thousands |= has_points and not marks_decimals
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
            raise InputError(f"{problem} dates. {_DATE_REMEDY}")
        raise InputError(
            f"{problem} {wanted}{_example(to_labels(bad))}. "
            "Restore the original coding, or give the column's codes in a map."
        )
    if len(bad):
        notes.append(Note(cells.name, len(bad), text))


def _example(bad: pl.Series) -> str:
    """Word a cell that cannot point to a person: a short code, or what ten rows have in common."""
    for cells, words in ((bad, "is"), (bad.str.replace_all(r"\d+", "#"), "form is")):
        commonest = cells.mode().sort()[0]
        if len(commonest) <= _LONGEST_CODE or (cells == commonest).sum() >= _FEWEST_TO_QUOTE:
            return f"; the commonest {words} {commonest[:20]!r}"
    return ""
