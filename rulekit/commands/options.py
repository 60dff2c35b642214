"""The options that commands share, each declared once. One that is left unset is None."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from rulekit.rules.registry import METHODS

_DATA, _QUESTION, _METHOD, _OUTPUT = "Data", "Question", "Method", "Output"
_SUBSETS = "nc_ad, nc_mci, mci_ad, nc_mci_ad, mci_progression, nc_progression, five_stage"
_METHODS = ", ".join(METHODS) + ", or all"
_NAMED_SETTING = re.compile(r"`(?:forecast\.)?(\w+)(?:=['\"]?([^`'\"]*)['\"]?)?`")
_FLAGS = {"with": "--with", "models": "--model", "methods": "--method", "parts": "--part"}


def _option(kind: Any, flag: str, metavar: str | None, panel: str, text: str) -> Any:
    option = typer.Option(
        flag, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )
    return Annotated[kind | None, option]


OPTIONS = {
    "data": _option(Path, "--data", "PATH", _DATA, "NACC, ADNI or any table. Default: synthetic."),
    "target": _option(str, "--target", "COLUMN", _DATA, "The outcome column of any other table."),
    "id": _option(str, "--id", "COLUMN", _DATA, "Its person column, if people have several rows."),
    "time": _option(
        str, "--time", "COLUMN", _DATA, "Years of follow-up, in a time-to-event table."
    ),
    "event": _option(str, "--event", "COLUMN", _DATA, "0 censored, 1 the event, 2 competing."),
    "map": _option(Path, "--map", "FILE", _DATA, "A TOML file that says what its columns mean."),
    "people": _option(int, "--people", "N", _DATA, "The size of the built-in synthetic cohort."),
    "adni": _option(Path, "--adni", "PATH", _DATA, "An ADNI download to validate on."),
    "external": _option(str, "--external", "adni|PATH", _DATA, "The cohort to validate on."),
    "external_map": _option(Path, "--external-map", "FILE", _DATA, "The map for --external PATH."),
    "subset": _option(str, "--subset", "NAME", _QUESTION, f"{_SUBSETS}."),
    "horizon": _option(float, "--horizon", "YEARS", _QUESTION, "Default: 0; 3 for progression."),
    "with_": _option(list[str], "--with", "NAMES", _QUESTION, "Variables or groups to add."),
    "without": _option(list[str], "--without", "NAMES", _QUESTION, "Those to leave out."),
    "where": _option(list[str], "--where", "TEST", _QUESTION, "Eligibility: '65 <= age < 85'."),
    "dementia": _option(str, "--dementia", "ad|any", _QUESTION, "Must AD be the cause?"),
    "late_entry": _option(
        bool, "--late-entry", None, _QUESTION, "Also enter at a later MCI visit."
    ),
    "harmonise": _option(bool, "--harmonise/--no-harmonise", None, _QUESTION, "MoCA fills MMSE."),
    "positive": _option(str, "--positive", "LABEL", _QUESTION, "The positive class of --target."),
    "models": _option(list[str], "--model", "NAMES", _METHOD, "Default: rf, svm, knn, nb."),
    "explained_model": _option(str, "--model", "NAME", _METHOD, "What SHAP and LIME explain: rf."),
    "methods": _option(list[str], "--method", "NAMES", _METHOD, f"{_METHODS}."),
    "rules": _option(Path, "--rules", "FILE", _METHOD, "Measure saved or hand-written rules."),
    "items": _option(int, "--items", "N", _METHOD, "The most variables on the card. Default: 8."),
    "keep": _option(list[str], "--keep", "NAMES", _METHOD, "Variables that must be on the card."),
    "compare": _option(list[str], "--compare", "NAMES", _METHOD, "Published scores, or files."),
    "tiers": _option(bool, "--tiers", None, _METHOD, "Show what each further kind of test adds."),
    "recalibrate": _option(bool, "--recalibrate", None, _METHOD, "Update the card to this cohort."),
    "explainer": _option(
        str, "--explainer", "own|packages", _METHOD, "Use shap and lime themselves."
    ),
    "outliers": _option(str, "--outliers", "pool|mode|none", _METHOD, "Default: pool."),
    "split": _option(str, "--split", "person|latest|centre", _METHOD, "Who is held out."),
    "cv": _option(int, "--cv", "K", _METHOD, "Cross-validate every step in K folds."),
    "tune": _option(bool, "--tune", None, _METHOD, "Tune classifiers on the training people."),
    "parts": _option(list[str], "--part", "NAMES", _METHOD, "Further analyses: docs/recipes.md."),
    "recipe": _option(str, "--recipe", "NAME", _METHOD, "Follow a published study's settings."),
    "config": _option(Path, "--config", "FILE", _METHOD, "Settings. Default: ./rulekit.toml."),
    "seed": _option(int, "--seed", "N", _METHOD, "Default: 0."),
    "jobs": _option(int, "--jobs", "N", _OUTPUT, "Cores to use. Default: all."),
    "out": _option(Path, "--out", "DIR", _OUTPUT, "Where to save. Default: reports."),
    "figures": _option(list[str], "--figures", "svg,png,pdf", _OUTPUT, "Save every figure so."),
    "full": _option(bool, "--full", None, _OUTPUT, "Print every table."),
    "json": _option(bool, "--json", None, _OUTPUT, "Print the saved JSON instead of tables."),
}

READING = ("data", "target", "id", "time", "event", "map", "people", "config", "full", "json")
EXTERNAL = ("adni", "external", "external_map")
QUESTION = (
    *READING,
    *("subset", "horizon", "with_", "without", "where", "dementia", "positive"),
    *("late_entry", "harmonise", "recipe", "seed", "jobs", "out", "figures"),
)
STUDY = (*QUESTION, "outliers", "split")
CARD = ("items", "keep")
NOT_SETTINGS = ("config", "full", "json")


def as_flags(message: str) -> str:
    """Reword the settings that a message names as options: `dementia='any'` is --dementia any."""

    def flag(named: re.Match[str]) -> str:
        name, value = named.groups()
        if name not in {
            *OPTIONS,
            *_FLAGS,
            "person",
            "visits",
            "outcomes",
            "start",
            "months",
            "model",
        }:
            return named[0]
        option = _FLAGS.get(name, "--" + name.replace("_", "-"))
        if value == "False":
            return option.replace("--", "--no-")
        return option if value in {None, "True"} else f"{option} {value}"

    return _NAMED_SETTING.sub(flag, message)


def takes(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Show typer these shared options in place of a command's ``**options``."""

    def declare(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        shared = {name: kind for name, kind in OPTIONS.items() if name in names}
        added = [
            inspect.Parameter(n, keyword, default=None, annotation=k) for n, k in shared.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ |= shared
        return command

    return declare
