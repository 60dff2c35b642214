"""Finds and runs the optional analyses in ``study.parts``."""

from importlib import import_module
from pkgutil import iter_modules

import pandas as pd

from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData, unknown_name
from rulekit.study import parts
from rulekit.study.analysis import Analysis
from rulekit.study.exhibit import Exhibit
from rulekit.study.progress import track
from rulekit.study.scoring import Scorer


def check_part(name: str) -> None:
    known = [module.name for module in iter_modules(parts.__path__) if module.name[0] != "_"]
    if name not in known:
        raise unknown_name("part", name, known)


def run_parts(
    cohort: Cohort, analysis: Analysis, scorer: Scorer
) -> tuple[list[Exhibit], list[str]]:
    """Return the exhibits, and a note for each part that these data cannot answer."""
    exhibits, notes, names = [], [], analysis.settings.parts
    for name in track(names, "Further analyses", len(names)):
        try:
            exhibits += import_module(f"{parts.__name__}.{name}").exhibits(cohort, analysis, scorer)
        except NotEnoughData as shortfall:
            notes.append(f"The part {name} was left out. {shortfall}")
    return exhibits, notes


def part_sentences(cohort: Cohort, analysis: Analysis, person: pd.DataFrame) -> list[str]:
    """Return what the chosen parts have to say about one person."""
    modules = [import_module(f"{parts.__name__}.{name}") for name in analysis.settings.parts]
    speakers = [module.sentences for module in modules if hasattr(module, "sentences")]
    return [sentence for speak in speakers for sentence in speak(cohort, analysis, person)]
