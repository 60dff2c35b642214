"""What was recognised in a source, in counts that name no participant, and a starter map."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import polars as pl

from rulekit._privacy import FEWEST_PEOPLE
from rulekit.cohort.codebook import Kind, Role
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.crosswalk import mapped_variables
from rulekit.cohort.decoding import OUTSIDE_CODEBOOK
from rulekit.cohort.events import ENDINGS
from rulekit.cohort.hooks.columns import in_words
from rulekit.cohort.infer.columns import read_column
from rulekit.cohort.infer.identifiers import DATE, names_people, why_not_a_variable
from rulekit.cohort.infer.leaks import copies_outcome
from rulekit.cohort.infer.variables import nacc_namesakes
from rulekit.cohort.merge import text_cells
from rulekit.cohort.recognise import only_source
from rulekit.cohort.spec import ColumnMap
from rulekit.cohort.visits import quotable
from rulekit.cohort.vocabulary import vocabulary
from rulekit.errors import InputError
from rulekit.tables.cells import UNREADABLE, fold, to_labels
from rulekit.tables.find import find_sources
from rulekit.tables.notes import Note

_NOT_RECORDED = "not recorded"
_RARE_LABELS = "labels of under ten people"
_MOST_LABELS = 20
_OUTCOME_NAMES = ("diagnosis", "dx", "class", "group", "outcome", "target", "label", "status", "y")
_USUAL_LABELS = {
    "NC": {"nc", "cn", "nl", "hc", "normal", "control", "healthy"},
    "impaired": {"impaired"},
    "MCI": {"mci", "emci", "lmci", "amci"},
    "AD": {"ad", "alzheimer", "alzheimer's", "alzheimer'sdisease"},
    "dementia": {"dementia", "demented", "ftd", "dlb", "lbd", "vad"},
}


@dataclass(frozen=True)
class VariableSummary:
    """One variable, over all visits."""

    name: str
    label: str
    kind: Kind
    group: str
    role: Role
    reason: str
    missing: float  # the share of visits without a value
    missing_by_version: dict[str, float]
    invalid: int  # cells that were unreadable or outside the codebook, and so made missing
    maps_across: bool  # both NACC and ADNI can supply it, as external validation needs


@dataclass(frozen=True)
class Inspection:
    """A cohort in aggregate. Every value can be written as JSON."""

    name: str
    layout: str
    synthetic: bool
    target: str | None
    records_cause: bool
    people: int
    visits: int
    follow_up_years: float | None  # the median; None with no clock, or under ten people
    first_diagnoses: dict[str, int]  # people, by diagnosis at their first visit or by label
    diagnoses: dict[str, int]  # visits
    form_versions: dict[str, int]  # visits
    variables: tuple[VariableSummary, ...]
    invalid: dict[str, int]  # by the column's name in the source
    set_aside: dict[str, str]
    target_copies: tuple[str, ...]  # variables that all but copy the outcome
    notes: tuple[Note, ...]


def inspect_cohort(cohort: Cohort) -> Inspection:
    """Summarise what a reader made of its source, in counts that name nobody.

    Examples
    --------
    >>> from rulekit.cohort.synthetic.demo import synthetic_cohort
    >>> inspect_cohort(synthetic_cohort("nacc", people=200)).people
    200
    """
    cohort = cohort.with_nearest_measurements()
    visits, versions = cohort.visits, cohort.form_versions
    invalid: Counter[str] = Counter()
    for note in cohort.notes:
        if note.text in (UNREADABLE, OUTSIDE_CODEBOOK):
            invalid[note.subject] += note.count
    first = visits.drop_duplicates("person")
    # Later visits' values are never predictors, so only a first visit can give the outcome away.
    judged = first if visits["years"].notna().any() else visits
    follow_up = cohort.people.get("event_years", visits.groupby("person")["years"].max())
    has_clock = cohort.event or visits["years"].notna().all()
    is_shown = has_clock and follow_up.count() >= FEWEST_PEOPLE
    return Inspection(
        name=cohort.name,
        layout=cohort.layout,
        synthetic=cohort.synthetic,
        target=cohort.target,
        records_cause=cohort.records_cause,
        people=len(cohort.people),
        visits=len(visits),
        follow_up_years=float(follow_up.median()) if is_shown else None,
        first_diagnoses=_counts(_spelled_out(first, cohort)),
        diagnoses=_counts(_spelled_out(visits, cohort)),
        form_versions={} if versions is None else _counts(versions),
        variables=_summaries(cohort, invalid),
        invalid=dict(invalid),
        set_aside=dict(cohort.set_aside),
        target_copies=tuple(
            name
            for name, variable in cohort.codebook.items()
            if copies_outcome(judged[name], variable.kind, judged["diagnosis"])
        ),
        notes=cohort.notes,
    )


def starter_map(source: str | Path | pd.DataFrame) -> str:
    """Return a map of one table as TOML, for its owner to check and complete.

    Guesses that could change a result are commented out. It lists the diagnosis column's usual
    labels, and no other cell.
    """
    table = only_source(find_sources(source), source)
    cells = text_cells([table]).columns
    namesakes = nacc_namesakes(cells)
    cells = {
        name: c if name in namesakes else in_words(c, table.value_labels)
        for name, c in cells.items()
    }
    reasons = {name: why_not_a_variable(column) for name, column in cells.items()}
    people = [name for name, column in cells.items() if names_people(column)]
    person = min(people, key=lambda name: cells[name].n_unique(), default=None)
    dates = [name for name, reason in reasons.items() if reason == DATE]
    date = max(dates, key=lambda name: cells[name].n_unique(), default=None)  # not birth or death
    outcome = _likely_outcome(cells)
    lines = [
        "# A starter map. Check each line; those that start with # are not in force.",
        f"person = {_quoted(person)}" if person else '# person = "COLUMN"',
        '# site = "COLUMN"',
        '# missing = [-99, "unknown"]  # codes for "not known", in every column',
        *_outcome_lines(cells[outcome] if outcome else pl.Series("COLUMN", [], pl.String)),
        "",
        "# [time]  # needed for horizons",
        f"# column = {_quoted(date or 'COLUMN')}",
        '# unit = "dates"  # or days, weeks, months, years',
        '# format = "%d/%m/%y"  # if the dates do not show their own order',
    ]
    for name, column in cells.items():
        if name not in (person, outcome):
            lines += ["", *_column_lines(column, reasons[name], name in namesakes)]
    return "\n".join(lines) + "\n"


def _spelled_out(visits: pd.DataFrame, cohort: Cohort) -> pd.Series:
    """Return outcomes in words, with "other" told apart into impairment and dementia."""
    if cohort.event:
        return visits["person"].map(cohort.people["event_status"].map(dict(enumerate(ENDINGS))))
    if cohort.target:
        held = cohort.visits.drop_duplicates(["person", "diagnosis"])["diagnosis"].dropna()
        shown = quotable(pl.Series(held.tolist(), dtype=pl.String))
        labels = visits["diagnosis"]
        return labels.where(labels.isna() | labels.isin(shown), _RARE_LABELS)
    dementia = "other dementia" if cohort.records_cause else "dementia"
    words = visits["cognitive_status"].replace({"dementia": dementia})
    return visits["diagnosis"].mask((visits["diagnosis"] == "other") & words.notna(), words)


def _counts(labels: pd.Series) -> dict[str, int]:
    counts = labels.astype("str").fillna(_NOT_RECORDED).value_counts().sort_index()
    return {str(label): int(count) for label, count in counts.items()}


def _summaries(cohort: Cohort, invalid: Counter[str]) -> tuple[VariableSummary, ...]:
    missing = cohort.visits[list(cohort.codebook)].isna()
    by_version = missing.iloc[:0]
    if cohort.form_versions is not None:
        by_version = missing.groupby(cohort.form_versions.fillna(_NOT_RECORDED)).mean()
    return tuple(
        VariableSummary(
            name=name,
            label=variable.label,
            kind=variable.kind,
            group=variable.group,
            role=variable.role,
            reason=variable.reason,
            missing=float(missing[name].mean()),
            missing_by_version=by_version[name].to_dict(),
            invalid=sum(invalid[each] for each in {name, *cohort.sources.get(name, ())}),
            maps_across=name in mapped_variables() and variable.group != "other",
        )
        for name, variable in cohort.codebook.items()
    )


def _likely_outcome(cells: dict[str, pl.Series]) -> str | None:
    few = {fold(name): name for name, c in cells.items() if 1 < c.n_unique() <= _MOST_LABELS}
    return next((few[name] for name in _OUTCOME_NAMES if name in few), None)


def _outcome_lines(outcome: pl.Series) -> list[str]:
    name, labels = outcome.name, to_labels(outcome).drop_nulls().unique().sort().to_list()
    placed = {
        finding: [label for label in labels if fold(label) in usual]
        for finding, usual in _USUAL_LABELS.items()
    }
    shown = quotable(outcome)
    section = ["[diagnosis]", f"column = {_quoted(name)}"]
    section += [f"{finding} = {_quoted(usual)}" for finding, usual in placed.items()]
    if placed["NC"] and sum(map(len, placed.values())) == len(labels):
        return ["", *section]
    return [
        f"{'' if labels else '# '}target = {_quoted(name)}",
        "",
        "# For subsets such as nc_ad, remove target and place each label below.",
        *([f"# Its labels, without any that are rare: {_quoted(shown)}"] if shown else []),
        *(f"# {line}" for line in section),
    ]


def _column_lines(cells: pl.Series, reason: str | None, is_nacc: bool) -> list[str]:
    heading = f"# [columns.{_quoted(cells.name)}]"
    if is_nacc:
        return [f"{heading}  # read with NACC's codes for {cells.name.upper()}"]
    if reason:
        return [f"{heading}  # set aside: {reason}"]
    try:
        kind = read_column(cells, ColumnMap(), []).variable.kind
    except InputError:
        return [heading, "# missing = []  # list the words that stand among its numbers"]
    lines = [heading, f"# label = {_quoted(cells.name)}", f'# kind = "{kind}"']
    similar = [name for name in vocabulary() if fold(cells.name) == fold(name.removeprefix("NACC"))]
    return lines + [f'# nacc = "{name}"  # if it is coded as NACC codes it' for name in similar[:1]]


def _quoted(value: str | list[str]) -> str:
    """JSON's strings and lists of them are also TOML's."""
    return json.dumps(value, ensure_ascii=False)
