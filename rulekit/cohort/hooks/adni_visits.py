"""Which visit each row of each table belongs to, and when that visit was."""

import polars as pl

from rulekit.tables.cells import DAYS_PER_YEAR
from rulekit.tables.notes import Note

SCREENING = -1

_ENTRY_CODES = dict.fromkeys(["sc", "scmri", "v01", "v02", "4_sc"], SCREENING) | dict.fromkeys(
    ["bl", "v03", "4_bl"], 0
)
# These count from the start of a phase, which for a rollover is years after baseline.
_PHASE_CODE = r"^(v(0[4-9]|[1-9]\d)|y\d+|init|4_init|4_m\d+)$"
_LATEST_ENTRY_DAYS = 90  # half-way to the six-month visit

_person, _month, _day, _phase = map(pl.col, ("person", "month", "day", "phase"))
_code, _code2, _attended = map(pl.col, ("code", "code2", "attended"))


def assign_visits(rows: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Return the rows of enrolled people, each with its ``month`` and its visit's ``slot``.

    ``rows`` has ``person``, ``code`` and ``code2`` (VISCODE and VISCODE2 in lower case), ``day``,
    ``phase`` (in order), ``table`` and its ``rank``, ``known`` (how many values the row holds) and
    ``attended`` (whether it shows that a visit was made).

    Screening has the month SCREENING and shares the baseline's slot. A row with no month is a
    visit of its own, known by its phase's code or else by its day.
    """
    rows = rows.with_columns(month=pl.coalesce(visit_months(_code2), visit_months(_code)))
    rows = _drop_screen_failures(rows, notes)
    rows = _unplace_later_entries(rows, notes)
    phase_code = pl.when(_code.str.contains(_PHASE_CODE)).then(_code)
    rows = rows.with_columns(code=phase_code)
    for shared in ("code", "day"):
        rows = _borrow_months(rows, shared)
    slot = pl.coalesce(_month.clip(0).cast(pl.String), _code, pl.lit("day ") + _day.cast(pl.String))
    return drop_rows(
        rows.with_columns(slot=slot),
        pl.col("slot").is_null(),
        "rows with neither a usable visit code nor a date were left out",
        notes,
    )


def date_visits(rows: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Return a row per slot, sorted by person as text and then by time.

    Columns: ``person``, ``slot``, ``month``, ``attended``, ``day``, ``elapsed`` (years since
    baseline, or since the first date if no visit has a month) and ``has_months`` (which of the
    two). A visit takes its date from the first table that has one, and from screening last. If it
    is not ``dated`` so, its day is reckoned from its code.
    """
    visits = (
        rows.sort(_month == SCREENING, "rank", "day")
        .group_by("person", "slot")
        .agg(_month.max().clip(0), _day.drop_nulls().first(), _attended.any(), pl.max("known"))
    )
    visits = _with_day_zero(visits)
    by_code, by_date = _month / 12, (_day - pl.col("zero")) / DAYS_PER_YEAR
    misdated = ((_month > 0) & (by_date <= 0)).fill_null(False)
    _count(visits, misdated, "follow-ups not dated after baseline were timed by visit code", notes)
    at_odds = _attended & ~misdated & ((by_date - by_code).abs() > 1)
    _count(visits, at_odds, "visits are timed by a date over a year from their visit code", notes)
    visits = visits.with_columns(elapsed=pl.coalesce(pl.when(~misdated).then(by_date), by_code))
    elapsed = pl.col("elapsed")
    unplaced = elapsed.is_null() | (_month.is_null() & pl.col("has_months") & (elapsed <= 0))
    text = "visits with no month in their code and no date after baseline were left out"
    _count(visits, unplaced, text, notes)
    return (
        visits.filter(~unplaced)
        .with_columns(
            dated=_day.is_not_null() & ~misdated,
            day=(pl.col("zero") + elapsed * DAYS_PER_YEAR).round(),
        )
        .sort(_person.cast(pl.String), "elapsed", "month", "slot", nulls_last=True)
    )


def drop_rows(rows: pl.DataFrame, unwanted: pl.Expr, text: str, notes: list[Note]) -> pl.DataFrame:
    """Return the other rows, and note how many each table lost."""
    unwanted = unwanted.fill_null(False)
    _count_by_table(rows.filter(unwanted), text, notes)
    return rows.filter(~unwanted)


def visit_months(code: pl.Expr) -> pl.Expr:
    """Return the month that a lower-case code such as bl or m18 stands for."""
    entry = code.replace_strict(_ENTRY_CODES, default=None, return_dtype=pl.Int32)
    number = code.str.strip_prefix("m").cast(pl.Int32, strict=False)
    return pl.coalesce(entry, pl.when(code.str.starts_with("m") & (number >= 0)).then(number))


def _drop_screen_failures(rows: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Keep people seen at baseline or later, and those who were not screened in these files."""
    failed = _code.eq_missing("f") | _code2.eq_missing("f")
    enrolling = _attended & ~failed & ((_month >= 0) | _code.str.contains(_PHASE_CODE))
    screened = failed | (_attended & (_month == SCREENING))
    kept = rows.filter((enrolling.any() | (_attended.any() & ~screened.any())).over("person"))
    if lost := rows["person"].n_unique() - kept["person"].n_unique():
        notes.append(Note("RID", lost, "people with no visit after screening were left out"))
    return drop_rows(kept, failed, "rows of a failed screening were left out", notes)


def _unplace_later_entries(rows: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Take the month from entry rows made after baseline, as when a rollover is screened again."""
    at_baseline = _month == 0
    entries = rows.group_by("person").agg(
        entry_phase=pl.coalesce(_phase.filter(at_baseline).min(), _phase.min()),
        # The median, so that one mistyped date cannot unseat the other tables' rows.
        entry_day=_day.filter(at_baseline).quantile(0.5, "lower"),
    )
    later = (_month <= 0) & (
        (_phase > pl.col("entry_phase")) | (_day > pl.col("entry_day") + _LATEST_ENTRY_DAYS)
    )
    rows = rows.join(entries, on="person").with_columns(later=later.fill_null(False))
    text = "screening or baseline rows made well after baseline were kept out of it"
    _count_by_table(rows.filter("later"), text, notes)
    return rows.with_columns(month=pl.when(~pl.col("later")).then(_month))


def _borrow_months(rows: pl.DataFrame, shared: str) -> pl.DataFrame:
    """Give a row the month of the person's other rows with its code or day, if they agree."""
    known = (
        rows.join(rows.filter(_month.is_null()), on=["person", shared], how="semi")
        .group_by("person", shared)
        .agg(borrowed=pl.when(_month.min().clip(0) == _month.max().clip(0)).then(_month.max()))
    )
    rows = rows.join(known, on=["person", shared], how="left")
    return rows.with_columns(month=pl.coalesce("month", "borrowed")).drop("borrowed")


def _with_day_zero(visits: pl.DataFrame) -> pl.DataFrame:
    """Add the baseline's day, reckoned back from the first dated visit if it has none."""
    reckoned = (_day - _month / 12 * DAYS_PER_YEAR).filter(_attended).drop_nulls().first()
    has_months = (_attended & _month.is_not_null()).any()
    people = (
        visits.sort("month")
        .group_by("person")
        .agg(has_months=has_months, reckoned=reckoned, first_day=_day.filter(_attended).min())
    )
    zero = pl.when("has_months").then("reckoned").otherwise("first_day")
    return visits.join(people.select("person", "has_months", zero=zero), on="person")


def _count(visits: pl.DataFrame, which: pl.Expr, text: str, notes: list[Note]) -> None:
    if count := visits.filter(which, pl.col("known") > 0).height:
        notes.append(Note("visits", count, text))


def _count_by_table(rows: pl.DataFrame, text: str, notes: list[Note]) -> None:
    counts = rows.group_by("table").len().sort("table")
    notes.extend(Note(table, count, text) for table, count in counts.iter_rows())
