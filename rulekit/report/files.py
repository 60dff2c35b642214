"""Which files a result becomes, and what they are called."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from joblib import Parallel, delayed

from rulekit._privacy import FEWEST_PEOPLE
from rulekit.forecasting.api import Forecast
from rulekit.report.blocks import Chapter, without_forms
from rulekit.report.contents import chapters, task_name
from rulekit.report.figures.render import rendered
from rulekit.report.figures.waterfalls import shap_images
from rulekit.report.html import page_html
from rulekit.report.json import csv_text, json_text
from rulekit.report.save import PRIVATE, save
from rulekit.study.person import Explanation
from rulekit.study.predict import Predictions
from rulekit.study.results import Result
from rulekit.study.saved import saved_rules
from rulekit.study.table import Table
from rulekit.study.tables.leading import lead_task

Saved = Result | Predictions | Forecast | Explanation
Contents = Iterator[tuple[str, str | bytes]]

_WITH_MANUSCRIPT = {"run", "score"}
_FEW_FIGURES = 100  # so many are drawn about as soon as other processes could load matplotlib
_DRAWN_BY_SHAP = {"waterfalls": "waterfall", "beeswarm": "beeswarm"}


def save_result(result: Saved, out: str | Path) -> list[Path]:
    """Save a result as its command does: JSON, the page, tables, figures and models.

    Parameters
    ----------
    result : Result, Predictions, Forecast or Explanation
    out : str or Path
        The folder. Anything about one person goes under its ``private/``.

    Returns
    -------
    list of Path
        The files written. The first is the JSON.

    Examples
    --------
    >>> import tempfile
    >>> cohort = rulekit.synthetic_cohort("nacc", people=200)
    >>> with tempfile.TemporaryDirectory() as out:
    ...     paths = rulekit.save_result(rulekit.predict("mmse", cohort=cohort), out)
    >>> [path.suffix for path in paths], paths[1].parent.name
    (['.json', '.csv'], 'private')
    """
    name = result_name(result)
    files: dict[str, str | bytes] = {f"{name}.json": json_text(result)}
    if isinstance(result, Result):
        files.update(_study_files(result, name))
    elif isinstance(result, Explanation):
        files.update(_waterfall(result, name))
    else:
        files[f"{PRIVATE}/{Path(name).name}.csv"] = csv_text(result.people)
    save(Path(out), name, files)
    return [Path(out, path) for path in files]


def result_name(result: Saved) -> str:
    """Name a result by its command and task, so that few results compete for one name."""
    parts = ["synthetic", result.command] if result.synthetic else [result.command]
    if isinstance(result, Predictions | Forecast):
        parts += [result.method, _slug(result.data.name)]
        if result.data.people < FEWEST_PEOPLE:  # counts of so few give their answers away
            return f"{PRIVATE}/" + "-".join(parts)
    elif isinstance(result, Explanation):
        about = task_name(result.task) if result.task else result.model
        return f"{PRIVATE}/" + "-".join([*parts, about, _slug(result.person)])
    elif result.command == "run":
        parts += filter(None, [result.settings.recipe])
    else:
        task = result.tasks[0].task
        is_table = task.subset in {"target", "time_to_event"}
        parts.append(_slug(result.data.name) if is_table else task_name(task))
    return "-".join(parts)


def _slug(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text)[:60]


def _formats(result: Result | Explanation) -> list[str]:
    return list(dict.fromkeys(("svg", *result.settings.figures)))


def _study_files(result: Result, name: str) -> Contents:
    pages, kept = chapters(result), _formats(result)
    paper = _for_paper(result, pages) if result.command in _WITH_MANUSCRIPT else []
    drawn = _drawn(result, pages, paper)
    for table, frame in result.frames().items():
        yield f"{name}/{table}.csv", csv_text(frame)
    for chapter in pages:
        is_nested = result.command == "run" and chapter.name != "all"
        folder = f"{name}/{chapter.name}" if is_nested else name
        yield from _tables(result, chapter, folder)
        for figure in chapter.figures:
            images = drawn[chapter.name, figure.name]
            yield from ((f"{folder}/{figure.name}.{each}", images[each]) for each in kept)
    yield from _models(result, name)
    yield from _private(result, name)
    yield f"{name}.html", page_html(result, pages, lambda c, f: drawn[c.name, f.name]["svg"])
    if paper:
        from rulekit.report.manuscript import manuscript

        document = manuscript(result, paper, lambda c, f: drawn[c.name, f.name]["png"])
        yield f"{name}/manuscript.docx", document


def _drawn(
    result: Result, pages: Sequence[Chapter], paper: Sequence[Chapter]
) -> dict[tuple[str, str], dict[str, bytes]]:
    """Render each figure once, by chapter and name. The manuscript's are needed as PNG too."""
    figures = {(page.name, figure.name): figure for page in pages for figure in page.figures}
    printed = {(page.name, figure.name) for page in paper for figure in page.figures}
    kept = set(_formats(result))
    n_jobs = (result.settings.jobs or -1) if len(figures) > _FEW_FIGURES else 1
    images = Parallel(n_jobs)(
        delayed(rendered)(
            figure, sorted(kept | {"png"} if key in printed else kept), synthetic=result.synthetic
        )
        for key, figure in figures.items()
    )
    return dict(zip(figures, images, strict=True))


def _for_paper(result: Result, pages: Sequence[Chapter]) -> list[Chapter]:
    """Return the summary and the leading task, without what the page folds away."""
    paper = []
    for chapter in pages:
        if chapter.answer is lead_task(result):
            parts = [part for part in chapter.parts if (chapter.name, part.name) != ("all", "card")]
            parts.sort(key=lambda part: part.name != "people")
            opened = [
                replace(p, blocks=[b for b in p.blocks if b.level != "detail"]) for p in parts
            ]
            paper.append(replace(chapter, parts=opened))
    return paper


def _tables(result: Result, chapter: Chapter, folder: str) -> Contents:
    """Write each table as the page has it, unrounded. ``Result.frames()`` has the flat ones."""
    for table in without_forms(chapter.blocks):
        if isinstance(table, Table) and table.name:
            frame = table.to_frame().assign(synthetic=result.synthetic)
            yield f"{folder}/tables/{table.name}.csv", csv_text(frame)


def _models(result: Result, name: str) -> Contents:
    for answer in result.tasks:
        folder = f"{name}/{task_name(answer.task)}" if result.command == "run" else name
        if result.command in {"rules", "run"} or answer.card:
            for method, saved in saved_rules(result, answer).items():
                yield f"{folder}/{method}.json", saved.to_json()


def _private(result: Result, name: str) -> Contents:
    formats = _formats(result)
    for answer in result.tasks:
        for table in answer.private:
            stem = f"{PRIVATE}/{name}/{task_name(answer.task)}"
            frame = table.to_frame().assign(synthetic=result.synthetic)
            yield f"{stem}-{table.name}.csv", csv_text(frame)
            if kind := _DRAWN_BY_SHAP.get(table.name):
                from rulekit.analyses.waterfalls import shap_explanations

                for number, (title, values) in enumerate(shap_explanations(table).items(), start=1):
                    images = shap_images(values, title, formats, synthetic=result.synthetic)
                    yield from ((f"{stem}-{kind}-{number}.{x}", images[x]) for x in formats)


def _waterfall(result: Explanation, name: str) -> Contents:
    if result.contributions:
        formats = _formats(result)
        title = f"{result.person}: the {result.scale} of {result.prediction}"
        images = shap_images(result.to_shap(), title, formats, synthetic=result.synthetic)
        yield from ((f"{name}.{each}", image) for each, image in images.items())
