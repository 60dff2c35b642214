"""A paper's methods, from the settings used and the steps that ran, and the TRIPOD+AI items."""

import csv
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

from rulekit.cohort.measurements import WINDOW_DAYS
from rulekit.evaluate.repeats import WIDENING
from rulekit.report.blocks import Chapter, Part, Text, kept
from rulekit.report.sections import SECTIONS
from rulekit.report.sections.people import reading_blocks
from rulekit.study.overview import TaskOverview
from rulekit.study.results import Result
from rulekit.study.settings import Settings
from rulekit.study.table import Table
from rulekit.task.build import WINDOW_YEARS
from rulekit.task.follow_up import DEATH_WINDOW_YEARS, GRACE_YEARS
from rulekit.task.predictors import BIOMARKERS, UNDATED

_ORDER = ("variables", "rules", "models", "explanations", "external")
_SPLITS = {
    "person": "About {share:g}% of the people, drawn at random within each {stratum},",
    "latest": "The latest entrants, about {share:g}% of the people,",
    "centre": "Whole centres, chosen at random to hold about {share:g}% of the people,",
}


def methods_chapter(result: Result, tasks: Sequence[Chapter]) -> Chapter:
    paragraphs = [Text(text) for text in methods_paragraphs(result)]
    data = [block for cohort in result.cohorts for block in reading_blocks(cohort, "main")]
    digests = "; ".join(f"{cohort.name} {cohort.digest[:16]}" for cohort in result.cohorts)
    data.append(Text(f"The cleaned data's hash begins: {digests}.", "detail"))
    parts = [
        Part("methods", "Methods", kept([*paragraphs, _settings_table(result.settings)])),
        Part("data", "The data as read", kept(data)),
    ]
    shown = {part.name: part.title for part in (*parts, *(p for t in tasks for p in t.parts))}
    parts.append(Part("tripod", "TRIPOD+AI", [_tripod(shown)]))
    return Chapter("study", "Methods and reporting", (), parts)


def methods_paragraphs(result: Result) -> list[str]:
    """Return the paragraphs on the design, then each section's own, in the order of the work."""
    paragraphs = [" ".join(write(result)) for write in (_data, _outcome, _split)]
    places = {name: place for place, name in enumerate(_ORDER)}
    for section in sorted(SECTIONS, key=lambda section: places.get(section.name, -1)):
        paragraphs += section.methods(result) if section.methods else ()
    return [text for text in paragraphs if text]


def _data(result: Result) -> Iterator[str]:
    for cohort in result.cohorts:
        kind = "Made-up data in the format of" if cohort.synthetic else "Data from"
        rows = f" in {cohort.visits:,} records" if cohort.visits != cohort.people else ""
        yield f"{kind} {cohort.name} held {cohort.people:,} people{rows}."
    yield f"They were analysed with rulekit {result.version}, with the seed {result.seed}."
    if result.settings.where:
        yield f"People were eligible if {' and '.join(result.settings.where)}."
    yield "Everyone eligible was used."


def _outcome(result: Result) -> Iterator[str]:
    tasks, settings = [answer.task for answer in result.tasks], result.settings
    yield "The questions were:" if len(tasks) > 1 else "The question was:"
    yield f"{'; '.join(task.title for task in tasks)}."
    if not tasks[0].is_plain:
        yield "Predictors came from each person's first visit."
        yield from _biomarkers(result)
        if settings.late_entry and any(task.weighted for task in tasks):
            yield "For progression, that was their first visit with the starting diagnosis."
        if any("AD" in task.classes and task.subset != "five_stage" for task in tasks):
            cause = "of any cause" if settings.dementia == "any" else "with Alzheimer's as a cause"
            yield f"As a diagnosis, AD meant dementia {cause}."
    if any(not task.is_risk for task in tasks):
        prevalent = "kept" if settings.keep_prevalent else "left out"
        yield (
            "Comparisons of groups by a later diagnosis used the visit nearest the horizon, within "
            f"{12 * WINDOW_YEARS:g} months; people with dementia at first were {prevalent}. They "
            "give no risks."
        )
    if timed := [task for task in tasks if task.weighted]:
        yield from _follow_up(timed[0])


def _biomarkers(result: Result) -> Iterator[str]:
    for answer in result.tasks:
        if answer.task.horizon and any(
            v.group in BIOMARKERS for v in answer.task.codebook.values()
        ):
            dated = f"For prognosis, a biomarker came from that day or the {WINDOW_DAYS} before it."
            yield UNDATED if UNDATED in answer.notes else dated
            return


def _follow_up(task: TaskOverview) -> Iterator[str]:
    if task.competing:
        yield f"Risks are cumulative incidences, with {task.competing} competing."
    elif task.is_plain:  # whose event may itself be death
        yield "No competing event was recorded."
    else:
        yield "No competing event was recorded, so any death counted as a loss to follow-up."
    if not task.is_plain:
        yield (
            f"A visit within {12 * GRACE_YEARS:g} months of a whole year stood for it. Each onset "
            "was drawn evenly between the last visit without the diagnosis and the first with it. "
            "People were censored at their last visit"
        ) + (
            f", also if they died over {12 * DEATH_WINDOW_YEARS:g} months after it."
            if "death" in (task.competing or "")
            else "."
        )


def _split(result: Result) -> Iterator[str]:
    settings, tasks = result.settings, result.tasks
    if not any(answer.split for answer in tasks):
        if result.command != "score":
            yield "The model was saved earlier, and was not fitted again."
        return
    stratum = "class" if tasks[0].task.is_plain else "first diagnosis"
    yield _SPLITS[settings.split].format(share=100 * settings.test_share, stratum=stratum)
    yield "were held out as test people for the rules and classifiers, and shaped no fitted step."
    if any(answer.task.weighted for answer in tasks):
        yield (
            "For these models, people whose outcome at the horizon was known were weighted by the "
            "inverse of their chance of being followed so long, within strata of the predictors."
        )
    if crossed := [answer.cross_validation for answer in tasks if answer.cross_validation]:
        times = " or ".join(map(str, sorted({folds.n_repeats for folds in crossed})))
        repeats = f", repeated {times} times" if times != "1" else ""
        design = f"{crossed[0].n_folds}-fold cross-validation by person{repeats}"
        yield f"In {design}, every step was redone in each fold."
        yield f"Its intervals were widened {WIDENING:g} times, to allow for the refitting."
    if any(answer.headline == "cross-validation" for answer in tasks):
        yield (
            "Cross-validation gave the models' figures where the test people held under "
            f"{settings.small_sample} of a class. A rule's own figures are from the test people."
        )


def _settings_table(settings: Settings) -> Table:
    default = dict(_flat(Settings().recorded()))
    changed = [
        (name, text) for name, text in _flat(settings.recorded()) if default.get(name) != text
    ]
    rows = [{"setting": name, "value": text} for name, text in changed]
    return Table("", "Settings that differ from the defaults", rows)


def _flat(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield (
                prefix + name,
                ", ".join(map(str, value)) if isinstance(value, list) else str(value),
            )


def _tripod(titles: dict[str, str]) -> Table:
    """Point each item to those of its sections that this report has."""
    source = files("rulekit.report") / "templates" / "tripod.csv"
    rows = []
    for row in csv.DictReader(source.read_text(encoding="utf-8").splitlines()):
        where = [titles[name] for name in row["sections"].split() if name in titles]
        rows.append(
            {
                "item": f"{row['item']}. {row['topic']}",
                "in this report": "; ".join(where),
                "for the authors to supply": row["yours"]
                if where or not row["sections"]
                else "All",
            }
        )
    notes = [
        "The checklist is BMJ 2024, doi:10.1136/bmj-2023-078378. This is no claim of compliance."
    ]
    return Table("", "Where each item has evidence", rows, notes=notes, level="detail")
