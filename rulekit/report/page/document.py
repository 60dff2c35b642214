"""A result as one HTML file that needs no network, and reads without scripts."""

import csv
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from rulekit.evaluate.rule_evidence import OVERLAP_CAVEAT
from rulekit.report import cohort_tables
from rulekit.report.figures.sketch import Figure
from rulekit.report.page.methods_text import methods_paragraphs, settings_table
from rulekit.report.page.sections import Section, section, task_sections
from rulekit.report.score_tables import summary_table
from rulekit.report.table import Table
from rulekit.report.wording import SYNTHETIC
from rulekit.rules.rule import exact_text
from rulekit.study.overview import TaskOverview
from rulekit.study.results import Result, TaskResult

_ABBREVIATIONS = {
    "NC": "normal cognition",
    "CN": "cognitively normal",
    "SMC": "significant memory concern",
    "MCI": "mild cognitive impairment",
    "EMCI": "early mild cognitive impairment",
    "LMCI": "late mild cognitive impairment",
    "AD": "Alzheimer's dementia",
}


@dataclass(frozen=True)
class View:
    """What is on screen at one time: a task, or a part about the whole study."""

    name: str
    title: str
    sections: Sequence[Section]
    found: TaskResult | None = None
    notes: Sequence[str] = ()
    abbreviations: str = ""

    @property
    def figures(self) -> list[Figure]:
        return [b for part in self.sections for b in part.blocks if isinstance(b, Figure)]


def task_view(result: Result, found: TaskResult, name: str) -> View:
    task, meanings = found.task, _abbreviations(found.task, result.settings.dementia)
    notes = [*found.notes, *cohort_tables.fallback_notes(found.selection)]
    if found.validation and result.external_data:
        # The overlap caveat holds of any two cohorts, so it only opens the validation's section.
        particular = [note for note in found.validation.notes if note != OVERLAP_CAVEAT]
        notes += [f"Validation on {result.external_data.name}: {note}" for note in particular]
    return View(name, task.title, task_sections(result, found), found, notes, meanings)


def page_html(result: Result, tasks: Sequence[View]) -> str:
    across = section("summary", "Models across the questions", map(summary_table, result.summaries))
    skipped = section("skipped", "Questions that were skipped", result.skipped)
    overview = [part for part in (across, skipped) if part.blocks]
    methods = View("study", "Methods and reporting", _study_sections(result))
    views = [*tasks, *[View("all", "All questions", overview)] * bool(overview), methods]
    style, script = _asset("page.css"), _asset("calculator.js")
    return (
        _environment()
        .get_template("page.html")
        .render(
            result=result,
            views=views,
            warning=SYNTHETIC,
            style=style,
            script=script,
            policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
            "img-src data:; base-uri 'none'; form-action 'none'",
            tripod=list(_tripod([methods, *tasks])),
        )
    )


def _abbreviations(task: TaskOverview, dementia: str) -> str:
    if task.subset == "target":  # the user's own labels, which may mean anything
        return ""
    meanings = dict(_ABBREVIATIONS)
    if dementia == "any" and task.subset != "five_stage":
        meanings["AD"] = "dementia of any cause"
    words = [*task.title.replace(",", "").split(), *task.classes]
    return "; ".join(f"{word}, {meaning}" for word, meaning in meanings.items() if word in words)


def _study_sections(result: Result) -> list[Section]:
    rows = [(found.name, found.layout, found.digest[:16]) for found in result.cohorts]
    note = "The fingerprint is the start of a hash of the cleaned data."
    data = [Table("Cohorts", ("Name", "Read as", "Fingerprint"), rows, [note], words=(0, 1))]
    data += [cohort_tables.notes_table(found.name, found.notes) for found in result.cohorts]
    return [
        section(
            "methods", "Methods", [*methods_paragraphs(result), settings_table(result.settings)]
        ),
        section("data", "The data as read", data),
        Section("tripod", "TRIPOD+AI", ()),
    ]


def _tripod(views: Sequence[View]) -> Iterator[dict[str, object]]:
    """Link each item to the first section of each kind that answers it, if this report has one."""
    places: dict[str, tuple[str, str]] = {}
    for view in views:
        for part in view.sections:
            places.setdefault(part.name, (f"{view.name}-{part.name}", part.title))
    for row in csv.DictReader(_asset("tripod.csv").splitlines()):
        links = [places[name] for name in row["sections"].split() if name in places]
        yield row | {
            "links": links,
            "yours": row["yours"] if links or not row["sections"] else "All",
        }


def _asset(name: str) -> str:
    return (files("rulekit.report") / "templates" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("rulekit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "exact": exact_text}
    return environment
