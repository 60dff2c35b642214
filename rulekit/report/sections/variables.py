"""Which variables were kept, and why each other one was dropped."""

import re
from collections.abc import Iterator
from functools import partial

from rulekit._plotting import rows_size
from rulekit._text import plural
from rulekit.cohort.codebook import Codebook
from rulekit.models.registry import MODELS
from rulekit.report.blocks import Blocks, Figure, Section
from rulekit.report.figures import cohort
from rulekit.report.format import first_few, names_by_value
from rulekit.study.results import Result, TaskResult
from rulekit.study.steps.selection import RANKERS, Selection
from rulekit.study.table import Prominence, Row, Table, Tally, written
from rulekit.study.tables.names import home_name

_KINDS = {r"^[\d.]+% missing": "too often missing", "^repeats .*": "repeats another", ":.*": ""}


def _blocks(result: Result, answer: TaskResult) -> Blocks:
    if (selection := answer.selection) is None:
        return
    codebook, home = answer.task.codebook, home_name(result, answer)
    is_asked = result.command == "select"
    yield _selected(selection, codebook, home, "brief" if is_asked else "detail")
    if is_asked:
        yield _dropped_by_kind(selection, home)
    rows = [{"variable": name, "why": reason} for name, reason in selection.dropped.items()]
    yield Table("dropped", f"Why each variable was dropped in {home}", rows, level="detail")
    if selection.importances:
        labels = [codebook[row.variable].label for row in selection.importances]
        shown = labels[: cohort.MOST_RANKED]
        yield Figure(
            "boruta",
            f"Which variables beat chance in {home}, by Boruta",
            "Each variable competes with shuffled copies, the best of which is the dashed line. "
            f"Dots are medians over the rounds, and lines the middle half. The top {len(shown)} "
            f"of {len(labels)} are shown.",
            partial(cohort.plot_boruta, selection, codebook),
            rows_size(shown),
            "main" if is_asked else "detail",
        )
    if len(labels := cohort.redundancy_labels(selection, codebook)) > 1:
        yield Figure(
            "cramers-v",
            f"The variables that most repeat each other in {home}",
            "Cramér's V, from white (0, unrelated) to dark blue (1, copies). Columns are numbered "
            "as the rows are.",
            partial(cohort.plot_redundancy, selection, codebook),
            rows_size(labels),
            "detail",
        )


def _dropped_by_kind(selection: Selection, home: str) -> Table:
    """Gather the reasons that differ only in their figures."""
    kinds = dict(selection.dropped)
    for pattern, kind in _KINDS.items():
        kinds = {name: re.sub(pattern, kind, reason) for name, reason in kinds.items()}
    groups = sorted(names_by_value(kinds).items(), key=lambda group: -len(group[1]))
    rows = [{"why": kind, "variables": first_few(names)} for kind, names in groups]
    title = f"Dropped in {home}: {plural(len(kinds), 'variable')}"
    return Table("", title, rows, level="brief", ranked=True)


def _selected(selection: Selection, codebook: Codebook, home: str, level: Prominence) -> Table:
    title = f"Kept in {home}: {len(selection.selected):,} of {len(codebook):,} variables"
    importances = {row.variable: row for row in selection.importances}
    names = [name for name in importances if name in selection.selected] or selection.selected
    rows: list[Row] = [{"variable": name} for name in names]
    for name, row in zip(names, rows, strict=True):
        if any(codebook[name].label != name for name in names):
            row["meaning"] = codebook[name].label
        if ranked := importances.get(name):
            row |= {"importance": ranked.median, "beat chance": Tally(ranked.hits, ranked.rounds)}
    notes = ["Beat chance: rounds in which it outscored every shuffled variable."]
    if not importances:
        notes = list(_elimination(selection))
    formats = {"importance": ".4f"}
    return Table("selected", title, rows, notes=notes, formats=formats, level=level, ranked=True)


def _elimination(selection: Selection) -> Iterator[str]:
    if (elimination := selection.elimination) is None:
        return
    yield f"Chosen by recursive elimination, ranked by {elimination.ranker}."
    if elimination.aucs:
        pairs = zip(elimination.sizes, elimination.aucs, strict=True)
        aucs = ", ".join(f"{size}: {written(auc, '.3f')}" for size, auc in pairs)
        yield f"Mean AUC in training folds, by number of variables: {aucs}."


def _methods(result: Result) -> Iterator[str]:
    if not any(answer.selection for answer in result.tasks):
        return
    prepare, chosen = result.settings.prepare, result.settings.selection
    yield (
        f"Variables and training people with over {100 * prepare.max_missing:g}% missing were "
        f"dropped, as were variables in which under {prepare.min_differing} people differed from "
        "the commonest value."
    )
    if prepare.max_same is not None:
        yield f"So were variables with one value in {100 * prepare.max_same:g}% of people or more."
    kept = "more associated with the outcome" if prepare.keep == "outcome" else "listed first"
    if prepare.cramers_v < 1:
        yield (
            f"Of two variables with a bias-corrected Cramér's V over {prepare.cramers_v:g}, the "
            f"one {kept} was kept."
        )
    if chosen.method == "boruta":
        importance = "out-of-bag" if chosen.importance == "oob" else "Gini"
        yield (
            f"Boruta then selected variables, with {chosen.trees:,} trees, up to {chosen.rounds} "
            f"rounds, {importance} importance and an alpha of {chosen.alpha:g}."
        )
    if chosen.method == "rfe":
        folds = result.settings.inner_folds
        size = chosen.n_features or f"the number with the best AUC in {folds} training folds"
        ranker = MODELS[RANKERS[chosen.ranker]].title
        yield f"Recursive elimination, ranked by {ranker}, then cut the variables to {size}."
    if chosen.reuse_baseline and any(not answer.task.is_risk for answer in result.tasks):
        yield "Later diagnoses reused the selection made for the first visit's diagnosis."


SECTION = Section("variables", "Variables", _blocks, lambda result: [" ".join(_methods(result))])
