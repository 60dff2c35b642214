"""Finds and runs the optional analyses in ``analyses``."""

from importlib import import_module
from pkgutil import iter_modules

import pandas as pd

from rulekit._progress import track
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData, unknown_name
from rulekit.study.fitted import Analysis
from rulekit.study.steps.scoring import Scorer
from rulekit.study.table import Exhibit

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
    cohort: Cohort, analysis: Analysis, scorer: Scorer
) -> tuple[list[Exhibit], list[str]]:
    """Return the exhibits, and a note for each part that these data cannot answer."""
    exhibits, notes, names = [], [], analysis.settings.parts
    for name in track(names, "Further analyses", len(names)):
        try:
            exhibits += import_module(f"{_PACKAGE}.{name}").exhibits(cohort, analysis, scorer)
        except NotEnoughData as shortfall:
            notes.append(f"The part {name} was left out. {shortfall}")
    return exhibits, notes


def part_sentences(cohort: Cohort, analysis: Analysis, person: pd.DataFrame) -> list[str]:
    """Return what the chosen parts have to say about one person."""
    modules = [import_module(f"{_PACKAGE}.{name}") for name in analysis.settings.parts]
    speakers = [module.sentences for module in modules if hasattr(module, "sentences")]
    return [sentence for speak in speakers for sentence in speak(cohort, analysis, person)]
