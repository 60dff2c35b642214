"""Finds and runs the optional analyses in ``analyses``."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from rulekit._progress import track
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData, unknown_name
from rulekit.evaluate.measures import Measures
from rulekit.study.fitted import Analysis
from rulekit.study.settings import Settings
from rulekit.study.table import Table

_PACKAGE = "rulekit.analyses"  # loaded by name, since the analyses import the study


def check_part(name: str) -> None:
    known = [
        module.name
        for module in iter_modules(import_module(_PACKAGE).__path__)
        if module.name[0] != "_"
    ]
    if name not in known:
        raise unknown_name("part", name, known)


def run_parts(
    cohort: Cohort, analysis: Analysis, measures: Measures
) -> tuple[list[Table], list[str]]:
    """Return the exhibits, and a note for each part that these data cannot answer."""
    exhibits, notes, names = [], [], analysis.settings.parts
    for name in track(names, "Further analyses", len(names)):
        try:
            exhibits += import_module(f"{_PACKAGE}.{name}").exhibits(cohort, analysis, measures)
        except NotEnoughData as shortfall:
            notes.append(f"The part {name} was left out. {shortfall}")
    return exhibits, notes


def part_hooks(settings: Settings, hook: str) -> list[Callable[..., Any]]:
    """Return the function of this name from each chosen part that has one."""
    modules = [import_module(f"{_PACKAGE}.{name}") for name in settings.parts]
    return [getattr(module, hook) for module in modules if hasattr(module, hook)]
