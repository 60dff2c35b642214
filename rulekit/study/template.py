"""A blank sheet for a clinic's patients, and the map that reads it back."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO
from math import isfinite
from pathlib import Path
from typing import Any

from rulekit.cohort.codebook import Kind, Level, Variable
from rulekit.cohort.spec import study_of
from rulekit.cohort.vocabulary import LANDMARKS, vocabulary
from rulekit.errors import InputError
from rulekit.rules.rule import exact_text
from rulekit.rules.saved import SavedRules, load_rules
from rulekit.rules.spans import Span
from rulekit.rules.units import is_count, valid_range
from rulekit.rules.wording import has_words
from rulekit.study.applying import is_about_future, risk_model, with_substitutes
from rulekit.study.settings import Settings
from rulekit.task.eligibility import variables_in
from rulekit.task.subsets import SUBSETS
from rulekit.task.variables import BASELINE_DIAGNOSIS

SHEET, MAP = "patients.xlsx", "patients.toml"
_PATIENT, _FOR_VALIDATION = "Patient", "Needed only to validate."
_DIAGNOSES = {"NC": "normal", "MCI": "MCI", "AD": "AD", "dementia": "other dementia"}
_ROWS = 20_000
_EXCEL_TEXT_LIMIT = 255


@dataclass(frozen=True)
class _SheetColumn:
    """A heading, how to fill its cells in, and its entry under ``[columns]`` in the map."""

    heading: str
    hint: str
    answers: Sequence[str] = ()
    limits: tuple[float, float] | None = None
    entry: dict[str, Any] = field(default_factory=dict)


def template(rules: str | Path, folder: str | Path) -> tuple[Path, Path]:
    """Write a blank spreadsheet of a model's variables, and the map that reads it back.

    Parameters
    ----------
    rules : str or Path
        A saved model, a card written by hand, or the name of a published score.
    folder : str or Path
        Made if need be. A sheet that is already there is never replaced.

    Returns
    -------
    tuple of Path
        The sheet and its map, to be given as ``data`` and ``map``.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in template("bdsi", folder)]
    ['patients.xlsx', 'patients.toml']
    """
    saved = with_substitutes(load_rules(rules), Settings())
    spans = {span.variable: span for span in risk_model(saved).spans}
    sheet, its_map = (Path(folder).expanduser() / name for name in (SHEET, MAP))
    for path in (sheet, its_map):
        if path.exists():
            raise InputError(f"{path} exists, and may hold your work. Name another folder.")
    outcome, sections = _outcome(saved)
    taken = {_PATIENT, *(column.heading for column in outcome)}
    answers = [_column(variable, spans.get(variable.name), taken) for variable in _asked(saved)]
    columns = [_SheetColumn(_PATIENT, "A code of your own, not a name."), *answers, *outcome]
    settings = {"name": "Clinic", "person": _PATIENT, "synthetic": saved.synthetic} | sections
    try:
        sheet.parent.mkdir(parents=True, exist_ok=True)
        sheet.write_bytes(_workbook(columns, saved))
        its_map.write_text(_map_text(settings, answers), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Name another.") from error
    return sheet, its_map


def _asked(saved: SavedRules) -> Iterator[Variable]:
    """Yield the model's variables and their substitutes, then those that say whom it is for."""
    variables = {}
    for name in risk_model(saved).variables:
        variable = variables[name] = saved.codebook.get(name) or Variable(name, name, "continuous")
        if other := variable.substitute:
            low, high = min(other.table), max(other.table)
            described = Variable(other.name, other.label, "continuous", low=low, high=high)
            variables.setdefault(other.name, described)
    is_shared, wanted = any(map(_is_shared, variables.values())), dict[str, Kind]()
    for criteria in saved.about.get("where") or ():
        wanted |= variables_in(criteria)
    if is_shared:
        wanted["age"] = "continuous"  # the baseline that validation compares with
    # In a table of one's own, "sex == 1" means that table's codes, and not NACC's.
    is_documented = saved.about.get("written") or study_of(saved.about.get("cohort") or "")
    landmarks: dict[str, str] = dict(LANDMARKS.items())
    for word, kind in wanted.items():
        name = landmarks.get(word.lower(), word.upper())
        if name in variables or word.casefold() in map(str.casefold, variables):
            continue
        if name in vocabulary() and (is_documented or (is_shared and name == LANDMARKS["age"])):
            variables[name] = vocabulary()[name].variable
        else:
            variables[word] = Variable(word, word, kind)
    return (each for name, each in variables.items() if name != BASELINE_DIAGNOSIS.name)


def _is_shared(variable: Variable) -> bool:
    """Tell a variable of the shared vocabulary from a table's own column of the same name."""
    known = vocabulary().get(variable.name)
    return known is not None and (variable.group != "other" or variable.label != variable.name)


def _column(variable: Variable, span: Span | None, taken: set[str]) -> _SheetColumn:
    heading = variable.label
    while heading.casefold() in map(str.casefold, taken):
        heading = f"{heading} ({variable.name})"
    taken.add(heading)
    entry = _own_entry(variable)
    if _is_shared(variable):
        entry = {"variable": variable.name}
        variable = replace(vocabulary()[variable.name].variable, substitute=variable.substitute)
    if is_count(variable, span):
        variable = replace(variable, levels={}, low=0, high=valid_range(variable, span)[1])
        entry = _own_entry(replace(variable, kind="continuous"))
    if variable.levels:
        answers = list(variable.levels.values())
        return _SheetColumn(heading, f"One of: {'; '.join(answers)}.", answers, entry=entry)
    if variable.kind == "nominal":
        return _SheetColumn(heading, "A category.", entry=entry)
    low, high = valid_range(variable, span)
    hint = "A number"
    if variable.low is not None and variable.high is not None:
        hint += f" from {low:g} to {high:g}"
    elif span is None:
        hint += ", in the codes or units that the model was made for"
    elif span.low is not None:
        hint += f", in the units in which most people had {span.low:g} to {span.high:g}"
    if variable.substitute:
        hint += f". If it was not done, give {variable.substitute.label}"
    limits = (low, high) if isfinite(low) and isfinite(high) else None
    return _SheetColumn(heading, f"{hint}.", limits=limits, entry=entry)


def _own_entry(variable: Variable) -> dict[str, Any]:
    entry: dict[str, Any] = {"variable": variable.name, "kind": variable.kind, "role": "predictor"}
    if any(isinstance(code, str) for code in variable.levels):
        entry["kind"] = "nominal"
        if has_words(variable):
            entry["recode"] = {words: code for code, words in variable.levels.items()}
    elif variable.levels:
        entry["levels"] = dict(variable.levels)
    elif variable.low is not None and variable.high is not None:
        entry["range"] = [variable.low, variable.high]
    return entry


def _outcome(saved: SavedRules) -> tuple[list[_SheetColumn], dict[str, Any]]:
    """Return the columns that record what happened, and their part of the map."""
    about, model = saved.about, risk_model(saved)
    subset = SUBSETS.get(about.get("subset") or "")
    over_time = is_about_future(saved)
    if subset.is_progression if subset else over_time and len(model.classes) == 2:
        return _follow_up(about.get("event") or "the event", about.get("competing") or "death")
    if subset is None and not about.get("written"):
        labels = [str(label) for label in about.get("classes", model.classes)]
        hint = f"One of: {'; '.join(labels)}. {_FOR_VALIDATION}"
        return [_SheetColumn("Outcome", hint, labels)], {"target": "Outcome"}
    answers = list(_DIAGNOSES.values())
    hint = f"One of: {'; '.join(answers)}."
    sections: dict[str, Any] = {
        "diagnosis": {"column": "Diagnosis"} | {key: [x] for key, x in _DIAGNOSES.items()}
    }
    if not over_time:
        return [_SheetColumn("Diagnosis", f"{hint} {_FOR_VALIDATION}", answers)], sections
    years = _SheetColumn("Years since first visit", "0 at first. To validate, add a row a visit.")
    sections["time"] = {"column": years.heading, "unit": "years"}
    return [_SheetColumn("Diagnosis", hint, answers), years], sections


def _follow_up(event: str, competing: str) -> tuple[list[_SheetColumn], dict[str, Any]]:
    endings = {"censored": "neither so far", "event": event, "competing": competing}
    time = _SheetColumn(
        "Years followed",
        f"From this assessment to {event} or {competing}, whichever came first, or else to the "
        f"last contact. {_FOR_VALIDATION}",
        limits=(0, 120),
    )
    hint = f"Which came first: {'; '.join(endings.values())}. {_FOR_VALIDATION}"
    status = _SheetColumn("Outcome", hint, list(endings.values()))
    section = {"time": time.heading, "unit": "years", "status": status.heading}
    codes = {key: [words, code] for code, (key, words) in enumerate(endings.items())}
    return [time, status], {"event": section | codes}


def _workbook(columns: Sequence[_SheetColumn], saved: SavedRules) -> bytes:
    from xlsxwriter import Workbook

    with Workbook(content := BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("Patients")
        bold = book.add_format({"bold": True, "text_wrap": True, "valign": "top", "bottom": 1})
        sheet.set_column(0, 0, 14, book.add_format({"num_format": "@"}))  # keeps leading zeros
        sheet.set_column(1, len(columns) - 1, 18)
        sheet.set_row(0, 48)
        sheet.freeze_panes(1, 1)
        for place, column in enumerate(columns):
            sheet.write_string(0, place, column.heading, bold)
            sheet.write_comment(0, place, column.hint, {"x_scale": 2})
            sheet.data_validation(1, place, _ROWS, place, _validation(column))
        guide = _guide(columns, saved)
        size = {"width": 620, "height": 20 * sum(1 + len(line) // 90 for line in guide) + 20}
        sheet.insert_textbox(1, len(columns) + 1, "\n".join(guide), size)
    return content.getvalue()


def _validation(column: _SheetColumn) -> dict[str, Any]:
    check: dict[str, Any] = {"validate": "any", "input_message": column.hint[:_EXCEL_TEXT_LIMIT]}
    listed = ",".join(column.answers)
    # Excel keeps a drop-down list as one short text, parted by commas.
    fits = len(listed) <= _EXCEL_TEXT_LIMIT and listed.count(",") == len(column.answers) - 1
    if fits and '"' not in listed:
        return check | {"validate": "list", "source": list(column.answers)}
    if column.limits:
        low, high = column.limits
        return check | {
            "validate": "decimal",
            "criteria": "between",
            "minimum": low,
            "maximum": high,
        }
    return check


def _guide(columns: Sequence[_SheetColumn], saved: SavedRules) -> list[str]:
    lines = [f"This model is for {saved.population}."]
    if saved.synthetic:
        lines.append("It was learned on SYNTHETIC people. Never use it for a real patient.")
    lines += ["Give each patient a row. Leave a cell empty if it is not known.", ""]
    return lines + [f"{column.heading}: {column.hint}" for column in columns]


def _map_text(settings: dict[str, Any], answers: Sequence[_SheetColumn]) -> str:
    lines = [f"# Reads {SHEET}. It needs no editing."]
    lines += [f"{key} = {_toml(value)}" for key, value in settings.items()]
    lines += ["", "[columns]", *(f"{_toml(x.heading)} = {_toml(x.entry)}" for x in answers)]
    return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    """Write tables inline. JSON's texts, numbers and lists are TOML's too."""
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return "{ " + ", ".join(f"{_key(key)} = {_toml(item)}" for key, item in value.items()) + " }"


def _key(key: Level) -> str:
    return (
        key if isinstance(key, str) and re.fullmatch("[A-Za-z]+", key) else _toml(exact_text(key))
    )
