"""The models beside their baselines, on held-out people and in cross-validation."""

from collections.abc import Iterator

from rulekit._text import in_series
from rulekit.evaluate.bootstrap import N_REPLICATES
from rulekit.models.registry import MODELS
from rulekit.models.resampling import RESAMPLERS
from rulekit.report.blocks import Blocks, Section, Text
from rulekit.report.format import rule_line
from rulekit.report.sections.scores import Scoreboard
from rulekit.study.results import Result, TaskResult
from rulekit.study.settings import Settings
from rulekit.study.steps.cross_validation import CrossValidation
from rulekit.study.table import Prominence, Row, Table, Tally, written
from rulekit.study.tables.leading import is_card_alone
from rulekit.study.tables.names import home_name, measured_people, model_name, model_phrase

_NOT_THE_CARD = (
    "The point score here is not the score card. Like the other rules, it is learned from the "
    "selected variables in the training people."
)
_IMPUTERS = {
    "mean": "the mean or the commonest level",
    "median": "the median or the commonest level",
    "knn": "values from the nearest neighbours",
    "iterative": "values from chained regressions",
    "forest": "values from chained forests",
}
_OUTLIERS = {
    "pool": "Categories held by under {:g}% were pooled, and measurements other than clinical "
    "scores were clipped at the 1.5 IQR fences.",
    "mode": "Levels held by under {:g}% were replaced by the commonest, and continuous variables "
    "were clipped at the 1.5 IQR fences.",
    "none": "Outliers were left as they were.",
}


def _blocks(result: Result, answer: TaskResult) -> Blocks:
    home, folds = home_name(result, answer), answer.cross_validation
    is_crossed = answer.headline == "cross-validation"
    common = answer.agreement.common_score if answer.agreement else None
    rule_models = [method.score for method in answer.methods]
    scores = [score for score in (*rule_models, *answer.scores, answer.without_cdr) if score]
    if scores:
        people = f"{measured_people(scores[0], answer.task, 'test')} in {home}"
        if is_crossed:
            people = f"{measured_people(scores[0], answer.task)} in {home}, cross-validated"
        level: Prominence = "main" if result.command == "validate" or answer.card else "brief"
        board = Scoreboard(scores, answer.baselines, answer.task, people)
        yield from board.blocks(level, "detail" if answer.card else "main")
        if answer.card and any(score.model == "score" for score in scores):
            yield Text(_NOT_THE_CARD)
    if common:
        board = Scoreboard([common], (), answer.task, f"test people in {home}", "-agreed")
        yield board.overview("detail", "On the variables that every method picks")
    yield from _comparison(answer, home)
    if folds:
        if folds.scores and not is_crossed:
            people = f"{home}, {folds.n_folds}-fold cross-validation of every step"
            board = Scoreboard(folds.scores, folds.baselines, answer.task, people, "-folds")
            yield board.overview("brief")
        yield from _chosen(folds, home, "brief" if result.command == "select" else "detail")


def _comparison(answer: TaskResult, home: str) -> Blocks:
    if comparison := answer.comparison:
        rows: list[Row] = [
            {
                "classifiers": f"{model_name(pair.first)} and {model_name(pair.second)}",
                "McNemar's p": pair.p_corrected,
            }
            for pair in comparison.pairs
        ]
        notes = [
            f"With Holm's correction. Cochran's Q over all: p {written(comparison.cochran_p, 'p')}."
        ]
        title = f"Do the classifiers differ in accuracy in {home}?"
        formats = {"McNemar's p": "p"}
        yield Table("comparison", title, rows, notes=notes, formats=formats, level="detail")


def _chosen(folds: CrossValidation, home: str, level: Prominence) -> Blocks:
    fits = folds.n_folds * folds.n_repeats
    if folds.fell_back:
        yield Text(f"In {folds.fell_back} of {fits} folds no variable beat chance.", "brief", True)
    rows: list[Row] = [
        {"variable": name, "folds": Tally(count, fits)} for name, count in folds.features.items()
    ]
    title = f"How often each variable was selected in {home}"
    yield Table("variables-folds", title, rows, level=level, ranked=True)
    rows = [
        {
            "rule": f"{model_name(rule.method)}: {rule_line(rule.text, rule.label)}",
            "folds": Tally(rule.folds, fits),
        }
        for rule in folds.rules
        if rule.folds > 1
    ]
    notes = [f"Chosen in one fold only, and not shown: {len(folds.rules) - len(rows):,}."]
    title = f"How often each rule was chosen in {home}"
    yield Table("rules-folds", title, rows, notes=notes, level="detail")


def _classifiers(result: Result) -> Iterator[str]:
    settings, tasks = result.settings, result.tasks
    scores = [score for answer in tasks for score in answer.scores]
    scores += [score for t in tasks if t.validation for score in t.validation.scores]
    scores += [t.agreement.common_score for t in tasks if t.agreement and t.agreement.common_score]
    names = [score.model for score in scores] + [t.agreement.model for t in tasks if t.agreement]
    if not names:
        return
    yield f"We fitted these classifiers: {in_series(_classifier(n, settings) for n in names)}."
    yield _OUTLIERS[settings.outliers].format(100 * settings.prepare.rare_share)
    yield f"Missing values were replaced by {_IMPUTERS[settings.prepare.imputer]}."
    if scaled := [MODELS[name].title for name in names if MODELS[name].scaled]:
        yield (
            f"For {in_series(scaled)}, variables were standardised, and a two-valued one was "
            "divided by half its range instead of its standard deviation."
        )
    if any(score.approximate for score in scores):
        yield "The SVM's kernel was approximated from a sample of each class (Nystroem's method)."
    if "svm" in names:
        yield "The SVM minimised a squared hinge loss."
    if "rf" in names and not settings.tune and settings.rf.max_leaves is None:
        yield (
            "Each tree of the forest was limited to one leaf for every 20 training rows, and that "
            "limit was kept between 16 and 256."
        )
    if settings.tune and any(set(MODELS[n].grid) - set(settings.parameters(n)) for n in names):
        yield f"Hyperparameters were tuned for AUC in {settings.inner_folds} training folds."
    if (resampler := settings.prepare.resampler) == "none":
        yield "No class was over- or under-sampled."
    else:
        yield (
            f"The classifiers' training rows were evened out by {RESAMPLERS[resampler]}. Rules, "
            "baselines and test people were not."
        )


def _classifier(name: str, settings: Settings) -> str:
    chosen = ", ".join(
        f"{key} = {'unbounded' if value is None else value}"
        for key, value in settings.parameters(name).items()
    )
    return f"{MODELS[name].title} ({chosen})" if chosen else MODELS[name].title


def _measures(result: Result) -> Iterator[str]:
    tasks = [answer for answer in result.tasks if not is_card_alone(answer)]
    groups = [group for answer in tasks for group in (answer, answer.validation) if group]
    if baselines := [model_phrase(score.model) for group in groups for score in group.baselines]:
        yield (
            "Discrimination, calibration, net benefit and the accuracy of the most likely class "
            f"were set beside those of {in_series(baselines)}. Intervals for AUC and accuracy are "
            f"from {N_REPLICATES:,} Bayesian bootstrap replicates by person."
        )
    if any(answer.comparison for answer in result.tasks):
        yield "Classifiers were compared by Cochran's Q and McNemar's tests (mlxtend)."


def _methods(result: Result) -> list[str]:
    return [" ".join(write(result)) for write in (_classifiers, _measures)]


SECTION = Section("models", "Models", _blocks, _methods)
