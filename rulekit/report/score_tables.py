"""Tables of models beside their baselines."""

from collections.abc import Iterator, Sequence

from rulekit._text import percent
from rulekit.evaluate.calibration import Calibration
from rulekit.models.registry import MODELS
from rulekit.report.table import Table, names_by_value
from rulekit.report.wording import (
    WEIGHTED,
    decimal,
    decimal_range,
    difference,
    model_name,
    p_value,
    percent_range,
    plural,
    rule_line,
)
from rulekit.rules.wording import outcome_name
from rulekit.study.overview import TaskOverview
from rulekit.study.results import TaskResult
from rulekit.study.steps.cross_validation import CrossValidation
from rulekit.study.steps.scoring import Score
from rulekit.study.summaries import Summary

_FIGURE_NAMES = {"f1": "F1", "auc": "AUC"}


def score_name(score: Score) -> str:
    name = model_name(score.model)
    return f"{name}, {score.features}" if score.model in MODELS else name


def all_tables(
    title: str, scores: Sequence[Score], baselines: Sequence[Score], task: TaskOverview
) -> Iterator[Table]:
    """Yield the scores, then the gains over the baselines, then the details."""
    selected = [score for score in scores if score.features == "selected"]
    yield scores_table(title, (*scores, *baselines), task)
    yield _gain_table(scores)
    yield _confusion_table(scores, task)
    yield _changed_table((*scores, *baselines))
    yield _clinical_table((*selected, *baselines), task)
    yield _calibration_table(selected, task)
    yield from (_subgroup_table(score, task) for score in selected[:1])


def common_table(found: TaskResult) -> Table | None:
    """Score the variables that all methods pick, if there are any."""
    if found.agreement is None or (score := found.agreement.common_score) is None:
        return None
    picked = plural(len(found.agreement.picks.common), "variable")
    title = f"An SVM on the {picked} that all methods pick, on the test people"
    return scores_table(title, (score, *found.baselines), found.task)


def scores_table(title: str, scores: Sequence[Score], task: TaskOverview) -> Table:
    rows = [
        (
            score_name(score),
            percent_range((found := score.performance).estimate("accuracy"), 1),
            *(percent(share, 1) for share in (found.precision, found.recall, found.f1)),
            decimal_range(found.estimate("auc"), 3),
        )
        for score in scores
    ]
    notes = [f"Brackets hold 95% intervals. Precision, recall, F1 and AUC are {_about(task)}."]
    notes += [WEIGHTED] * task.weighted
    notes += [
        f"Tuned for {score_name(score)}: {', '.join(f'{k}={v}' for k, v in score.tuned.items())}."
        for score in scores
        if score.tuned
    ]
    return Table(title, ("Model", "Accuracy", "Precision", "Recall", "F1", "AUC"), rows, notes)


def _about(task: TaskOverview) -> str:
    """Say which class a figure such as sensitivity is of."""
    if len(task.classes) == 2:
        return f"for {outcome_name(task.positive)}"
    return "means over the classes, each against the rest"


def _gain_table(scores: Sequence[Score]) -> Table:
    gains = [(score_name(score), score.gain) for score in scores if score.gain]
    rows = [
        (
            name,
            difference(gain.accuracy, 100, 1),
            p_value(gain.mcnemar_p),
            difference(gain.auc, 1, 3),
        )
        for name, gain in gains
    ]
    notes = [
        f"Accuracy is set against {model_name(gain.accuracy_over)}, and AUC against "
        f"{'the same' if gain.auc_over == gain.accuracy_over else model_name(gain.auc_over)}."
        for _, gain in gains[:1]
    ]
    columns = ("Model", "Accuracy, points", "McNemar's p", "AUC")
    return Table("Gain over the strongest baseline", columns, rows, notes)


def _clinical_table(scores: Sequence[Score], task: TaskOverview) -> Table:
    names = ("sensitivity", "specificity", "ppv", "npv", "balanced_accuracy")
    rows = [
        (
            score_name(score),
            *(percent_range(score.performance.estimate(name), 0, "\n") for name in names),
            decimal(score.performance.brier, 3),
        )
        for score in scores
    ]
    columns = ("Model", "Sensitivity", "Specificity", "PPV", "NPV", "Balanced\naccuracy", "Brier")
    notes = [f"The first four are {_about(task)}. A lower Brier score is better."]
    return Table("Sensitivity, specificity and predictive values", columns, rows, notes)


def _confusion_table(scores: Sequence[Score], task: TaskOverview) -> Table:
    rows = [
        (
            score_name(score),
            *(" / ".join(f"{n:,}" for n in row) for row in score.performance.confusion),
        )
        for score in scores
    ]
    notes = [f"Each cell counts the people called {' / '.join(task.classes)}."]
    notes += [WEIGHTED] * task.weighted
    columns = ("Model", *(f"Truly {label}" for label in task.classes))
    return Table("Confusion matrices", columns, rows, notes)


def _calibration_table(scores: Sequence[Score], task: TaskOverview) -> Table:
    def cells(fit: Calibration | None) -> tuple[str, ...]:
        if fit is None:
            return ("", "")
        return decimal_range(fit.slope, 2, "\n"), decimal_range(fit.intercept, 2, "\n")

    corrected = any(score.recalibrated for score in scores)
    rows = [
        (score_name(score), *cells(score.calibration), *(cells(score.recalibrated) * corrected))
        for score in scores
    ]
    columns = (
        "Model",
        "Slope",
        "Intercept",
        *(("Slope,\ncorrected", "Intercept,\ncorrected") * corrected),
    )
    notes = ["Ideally the slope is 1 and the intercept 0."]
    notes += ["Corrected risks allow for this cohort's own class shares."] * corrected
    return Table(f"Calibration of the risk of {outcome_name(task.positive)}", columns, rows, notes)


def _changed_table(scores: Sequence[Score]) -> Table:
    changed = [(score_name(score), score.changed) for score in scores if score.changed]
    rows = [
        (name, f"{found.n:,}", percent_range(found.estimate("accuracy"))) for name, found in changed
    ]
    notes = [
        f"Where a first diagnosis is not a class, {model_name(score.model)} calls what usually "
        "followed it, and so can be right."
        for score in scores
        if score.model == "unchanged" and score.changed and score.changed.accuracy
    ]
    columns = ("Model", "People", "Accuracy")
    return Table("Among people whose diagnosis changed", columns, rows, notes)


def _subgroup_table(score: Score, task: TaskOverview) -> Table:
    rows = []
    for group in score.subgroups:
        figures = ["too few", "", "", ""]
        if found := group.performance:
            shares = ("accuracy", "sensitivity", "specificity")
            figures = [percent_range(found.estimate(name)) for name in shares]
            figures.append(decimal(found.auc))
        rows.append((f"{group.grouping}: {group.level}", f"{group.n:,}", *figures))
    columns = ("Group", "People", "Accuracy", "Sensitivity", "Specificity", "AUC")
    notes = [f"Sensitivity, specificity and AUC are {_about(task)}."]
    return Table(f"By subgroup ({score_name(score)})", columns, rows, notes)


def cross_validation_tables(found: CrossValidation, task: TaskOverview) -> list[Table]:
    k, by_count = found.n_folds, names_by_value(found.features)
    notes = [f"In {found.fell_back} of {k} folds no variable beat chance."] * bool(found.fell_back)
    chosen = [(f"{count} of {k}", ", ".join(names)) for count, names in by_count.items()]
    rules = [
        (
            model_name(rule.method),
            rule_line(rule.text, rule.label),
            f"{rule.folds} of {k}",
        )
        for rule in found.rules
        if rule.folds > 1
    ]
    once = [f"Rules chosen in one fold only, and not shown: {len(found.rules) - len(rules)}."]
    tables = [
        Table("How often each feature was selected", ("Folds", "Variables"), chosen, notes, (1,)),
        Table("How often each rule was chosen", ("Method", "Rule", "Folds"), rules, once, (0, 1)),
    ]
    if not found.scores:
        return tables
    title = f"{k}-fold cross-validation, every step repeated in each fold"
    return [scores_table(title, (*found.scores, *found.baselines), task), *tables]


def summary_table(summary: Summary) -> Table:
    quoted = any(row.published for row in summary.rows)
    caveats = list(dict.fromkeys(row.caveat for row in summary.rows if row.caveat))
    rows, previous = [], None
    for row in summary.rows:
        is_first, previous = row.task != previous, row.task
        paper = ", ".join(
            f"{_FIGURE_NAMES.get(name, name)} {percent(value, 1)}"
            for name, value in row.published.items()
        )
        if row.caveat:
            paper += f" [{caveats.index(row.caveat) + 1}]"
        if is_first:
            heading = (f"{row.task} (n = {row.n:,})", model_name(row.baseline))
            rows.append(
                (*heading, percent(row.baseline_accuracy, 1), "", "", "", "", *[""] * quoted)
            )
        shares = (
            percent(row.figures[name], 1) for name in ("accuracy", "precision", "recall", "f1")
        )
        rows.append(
            ("", model_name(row.model), *shares, decimal(row.figures["auc"], 3), *[paper] * quoted)
        )
    columns = (
        "Task",
        "Model",
        "Accuracy",
        "Precision",
        "Recall",
        "F1",
        "AUC",
        *["The paper"] * quoted,
    )
    notes = [
        f"On {summary.features} features. Each task opens with its most accurate baseline. Of two "
        "classes, precision, recall and F1 are for the positive one; of more, they are means."
    ]
    notes += [f"[{number}] {caveat}" for number, caveat in enumerate(caveats, start=1)]
    return Table(summary.title, columns, rows, notes, words=(0, 1, 7))
