"""Which files a result becomes, and what they are called."""

import re
from pathlib import Path

from rulekit.forecasting.api import Forecast
from rulekit.report.figures.raster import pngs
from rulekit.report.figures.sketch import Figure
from rulekit.report.figures.waterfalls import exhibit_waterfalls, person_waterfall
from rulekit.report.json import csv_text, json_text
from rulekit.report.page.document import page_html, task_view
from rulekit.report.save import PRIVATE, Files, save
from rulekit.study.overview import TaskOverview
from rulekit.study.person import Explanation
from rulekit.study.predict import Predictions
from rulekit.study.results import Result
from rulekit.study.saved import saved_rules

Saved = Result | Predictions | Forecast | Explanation


def save_result(result: Saved, out: str | Path) -> list[Path]:
    """Save a result in the folder ``out``, and return the paths written. The first is its JSON."""
    name = result_name(result)
    files: dict[str, str | bytes] = {f"{name}.json": json_text(result)}
    if isinstance(result, Explanation):
        files |= _pictures({name: person_waterfall(result)}, result)
    else:
        files |= _other_files(result, name)
    if isinstance(result, Result):
        files |= _report_files(result, name)
    save(Path(out), name, files)
    return [Path(out, path) for path in files]


def result_name(result: Saved) -> str:
    """Name a result so that another task's, or a synthetic one, does not replace it."""
    parts = ["synthetic"] * result.synthetic + [result.command]
    if isinstance(result, Predictions | Forecast):
        parts += [result.method, _slug(result.data.name)]
    elif isinstance(result, Explanation):
        return f"{PRIVATE}/" + "-".join([*parts, task_name(result.task), _slug(result.person)])
    elif result.command == "run":
        parts += filter(None, [result.settings.recipe])
    else:
        task = result.tasks[0].task
        parts.append(_slug(result.data.name) if task.subset == "target" else task_name(task))
    return "-".join(parts)


def task_name(task: TaskOverview) -> str:
    return f"{task.subset}-{task.horizon:g}y" if task.horizon else task.subset


def _slug(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text)[:60]


def _other_files(result: Result | Predictions | Forecast, name: str) -> Files:
    if isinstance(result, Predictions | Forecast):
        return {f"{PRIVATE}/{name}.csv": csv_text(result.people)}
    files = {f"{name}/{table}.csv": csv_text(frame) for table, frame in result.frames().items()}
    for found in result.tasks:
        for exhibit in found.private:
            frame = exhibit.to_frame().assign(synthetic=result.synthetic)
            files[f"{PRIVATE}/{name}/{task_name(found.task)}-{exhibit.name}.csv"] = csv_text(frame)
    for found in result.tasks if result.command in {"rules", "run"} else ():
        for method, saved in saved_rules(result, found).items():
            files[f"{_folder(result, name, found.task)}/{method}.json"] = saved.to_json()
    return files


def _report_files(result: Result, name: str) -> Files:
    views, figures = [], {}
    for found in result.tasks:
        views.append(task_view(result, found, task_name(found.task)))
        for figure in views[-1].figures:
            figures[f"{_folder(result, name, found.task)}/{figure.name}"] = figure
        for exhibit in found.private:
            drawn = exhibit_waterfalls(exhibit) if exhibit.name == "waterfalls" else []
            for number, figure in enumerate(drawn, start=1):
                figures[f"{PRIVATE}/{name}/{task_name(found.task)}-waterfall-{number}"] = figure
    return {f"{name}.html": page_html(result, views), **_pictures(figures, result)}


def _pictures(figures: dict[str, Figure], result: Result | Explanation) -> Files:
    svgs = [f.sketch.svg(f.title, synthetic=result.synthetic) for f in figures.values()]
    files: dict[str, str | bytes] = {}
    for path, svg, png in zip(figures, svgs, pngs(svgs, result.settings.jobs), strict=True):
        files |= {f"{path}.svg": svg, f"{path}.png": png}
    return files


def _folder(result: Result, name: str, task: TaskOverview) -> str:
    return f"{name}/{task_name(task)}" if result.command == "run" else name
