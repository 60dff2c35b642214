"""What each kind of result shows, in order, whichever writer lays it out."""

from collections.abc import Iterator
from dataclasses import replace

from rulekit.cohort.inspection import Inspection
from rulekit.evaluate.rule_evidence import OVERLAP_CAVEAT
from rulekit.forecasting.api import Forecast
from rulekit.report.blocks import Block, Calculator, Chapter, Figure, Heading, Part, Text, kept
from rulekit.report.format import heading, other_name
from rulekit.report.sections import SECTIONS
from rulekit.report.sections.inspection import inspection_blocks
from rulekit.report.sections.methods import methods_chapter
from rulekit.report.sections.people import population, reading_blocks, reading_line
from rulekit.report.sections.person import explanation_blocks, forecast_blocks, prediction_blocks
from rulekit.report.sections.summary import summary_blocks
from rulekit.study.finding import finding, task_finding
from rulekit.study.overview import TaskOverview
from rulekit.study.person import Explanation
from rulekit.study.predict import Predictions
from rulekit.study.results import Result, TaskResult
from rulekit.study.tables.leading import lead_task

Printable = Result | Inspection | Predictions | Explanation | Forecast

_OPENS_WITH = {"select": "variables", "validate": "external"}
_TERMS = {
    "NC": "normal cognition",
    "CN": "cognitively normal",
    "SMC": "significant memory concern",
    "MCI": "mild cognitive impairment",
    "EMCI": "early mild cognitive impairment",
    "LMCI": "late mild cognitive impairment",
    "AD": "Alzheimer's dementia",
    "CDR": "Clinical Dementia Rating",
    "concordance": "the chance that, of two people, the one who had the event first scored higher",
    "AUC": "the chance that someone with the outcome is ranked above someone without it",
}


def chapters(result: Result) -> list[Chapter]:
    """Return the pages of the report: a summary if there are several tasks, each task, methods."""
    tasks = [task_chapter(result, answer) for answer in result.tasks]
    first = [_summary(result, tasks)] if len(tasks) > 1 else []
    return [*first, *tasks, methods_chapter(result, tasks)]


def task_chapter(result: Result, answer: TaskResult) -> Chapter:
    parts = [Part(s.name, s.title, kept(s.blocks(result, answer))) for s in SECTIONS]
    parts.sort(key=lambda part: part.name not in {"card", _OPENS_WITH.get(result.command)})
    if answer is not lead_task(result) and not result.settings.figures:
        parts = [replace(part, blocks=[*filter(_is_worth_its_time, part.blocks)]) for part in parts]
    sentences = task_finding(result, answer)
    notes = list(answer.notes)
    if len(result.tasks) == 1:  # there is no summary to list them
        notes += [f"Skipped. {reason}" for reason in result.skipped]
    if answer.validation:
        own = [n for n in answer.validation.notes if n != OVERLAP_CAVEAT and n not in sentences]
        notes += [f"In {other_name(result)}: {note}" for note in own]
    opening = [
        *(Text(sentence, "brief") for sentence in sentences),
        Text(population(answer.task), "brief"),
    ]
    return Chapter(
        task_name(answer.task),
        answer.task.title,
        opening,
        [part for part in parts if part.blocks],
        notes,
        _terms(result, [answer.task], sentences),
        answer,
    )


def _is_worth_its_time(block: Block) -> bool:
    """Drawing is slow, so a side question keeps only its open figures. Its flow is in a table."""
    return not isinstance(block, Figure) or (block.level != "detail" and block.name != "flow")


def task_name(task: TaskOverview) -> str:
    return f"{task.subset}-{task.horizon:g}y" if task.horizon else task.subset


def outline(result: Printable, full: bool) -> list[Block | Heading]:
    """Return what the terminal may show. Without ``full``, a study of many tasks is its summary."""
    if isinstance(result, Result):
        return list(_study(result, full))
    if isinstance(result, Inspection):
        return kept(inspection_blocks(result))
    if isinstance(result, Predictions):
        return kept(prediction_blocks(result))
    if isinstance(result, Explanation):
        return kept(explanation_blocks(result))
    return kept(forecast_blocks(result))


def _study(result: Result, full: bool) -> Iterator[Block | Heading]:
    *shown, _ = chapters(result)
    for chapter in shown if full else shown[:1]:
        yield Heading(chapter.title, "brief")
        yield from chapter.opening
        # Further analyses were asked for by name, so they are the last to make way.
        for part in sorted(chapter.parts, key=lambda part: part.name != "further"):
            if (chapter.name, part.name) != ("all", "card"):
                yield Heading(part.title, "main")
                yield from part.blocks
        yield from (Text(note, "brief", aside=True) for note in chapter.notes)
    yield Heading("The data as read", "main")
    for cohort in result.cohorts:
        yield from kept(reading_blocks(cohort, "main") if full else [reading_line(cohort)])


def _summary(result: Result, tasks: list[Chapter]) -> Chapter:
    lead = next(chapter for chapter in tasks if chapter.answer is lead_task(result))
    parts = [Part("questions", "All questions", kept(summary_blocks(result)))]
    if lead.answer and lead.answer.card:
        cards = [block for block in lead.blocks if isinstance(block, Calculator)]
        parts.append(Part("card", "Score card", cards[:1]))
    return Chapter(
        "all",
        "Summary",
        [Text(sentence, "brief") for sentence in finding(result)],
        parts,
        (),
        _terms(result, [answer.task for answer in result.tasks], finding(result)),
        lead.answer,
    )


def _terms(result: Result, tasks: list[TaskOverview], sentences: tuple[str, ...]) -> str:
    """Spell out the abbreviations in the titles and the finding."""
    meanings = dict(_TERMS)
    if tasks[0].is_plain:  # the user's own labels may mean anything
        meanings = {word: _TERMS[word] for word in ("concordance", "AUC")}
    elif result.settings.dementia == "any" and tasks[0].subset != "five_stage":
        meanings["AD"] = "dementia of any cause"
    texts = [*sentences, *(text for task in tasks for text in (task.title, *task.classes))]
    words = {word.strip(".,:;()") for text in texts for word in text.split()}
    return " ".join(
        f"{heading(word)}: {meaning}." for word, meaning in meanings.items() if word in words
    )
