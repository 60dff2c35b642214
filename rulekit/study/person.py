"""Why one person got their prediction. All of it is private."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from rulekit import __version__
from rulekit._progress import step
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError
from rulekit.explain.attributions import Attributions
from rulekit.explain.counterfactual import Counterfactual, smallest_change
from rulekit.explain.local import SeedSpread, lime_spread, lime_values
from rulekit.explain.sentences import counterfactual_sentence, peer_sentences, reason_sentences
from rulekit.explain.shapley import shap_values
from rulekit.rules.model import RuleModel
from rulekit.rules.wording import answer_text, describe
from rulekit.study.fitted import Analysis, held_out_analysis, make_task, selecting_task
from rulekit.study.inputs import checked_development
from rulekit.study.methods import DEFAULT_METHODS, method_names
from rulekit.study.optional import part_sentences
from rulekit.study.overview import CohortOverview, TaskOverview
from rulekit.study.predict import rule_states
from rulekit.study.settings import Settings
from rulekit.task.build import index_visits, predictor_table
from rulekit.task.task import Task

_FIXED_GROUPS = {"demographics", "genetics", "history"}


@dataclass(frozen=True)
class Contribution:
    """One variable's push toward the predicted class, with LIME's spread over ten seeds."""

    variable: str
    label: str
    answer: str
    shap: float
    lime: float
    lime_seeds: SeedSpread


@dataclass(frozen=True)
class RuleState:
    text: str
    label: str
    state: str
    points: int | None


@dataclass(frozen=True)
class RuleTrace:
    """One rule model on this person. With most rules undecided it gives no call and no risks.

    ``points`` is a score's total if no undecided rule holds, and if all do.
    """

    method: str
    call: str | None
    risks: dict[str, float] | None
    points: tuple[int, int] | None
    rules: tuple[RuleState, ...]
    smallest_change: Counterfactual
    sentence: str


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The explained model's prediction for one person, and each rule model's.

    Attributes:
        side: ``train``, ``test``, or ``outside`` for someone who is not in the task.
        base: The model's average output for ``prediction``, on ``scale``. SHAP's values add to it.
        lime_fit: The R squared of LIME's local model.
    """

    command: str = "explain"
    synthetic: bool
    version: str = __version__
    seed: int
    settings: Settings = field(repr=False)
    data: CohortOverview = field(repr=False)
    task: TaskOverview = field(repr=False)
    person: str
    side: str
    outcome: str | None
    model: str
    prediction: str
    risks: dict[str, float]
    base: float
    scale: str
    lime_fit: float | None
    contributions: tuple[Contribution, ...]
    rule_models: tuple[RuleTrace, ...]
    sentences: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """Return SHAP and LIME side by side, a row for each variable."""
        return pd.DataFrame(
            {**vars(row), "lime_seeds": row.lime_seeds.sd} for row in self.contributions
        ).rename(columns={"lime_seeds": "lime_sd"})

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(float_format="{:.3f}".format)


def explain_person(person: str, settings: Settings, cohort: Cohort | None = None) -> Explanation:
    """Explain the prediction from a person's first visit. With no id column, give a row number."""
    methods = method_names(settings.methods or DEFAULT_METHODS)
    cohort = checked_development(settings, cohort)
    key = _find(cohort, str(person))
    with threadpool_limits(1):
        task = make_task(cohort, settings)
        analysis = held_out_analysis(task, settings, selecting_task(cohort, task, settings))
        visit = index_visits(cohort.visits[cohort.visits["person"] == key]).head(1)
        row = predictor_table(cohort, visit, list(task.X))
        with step("Explaining"):
            shap, label, contributions, lime_fit = _attribute(analysis, row)
            traces = [
                _trace(analysis.learner(name).model_, row, cohort, analysis.train)
                for name in methods
            ]
            said = (*_sentences(analysis, shap, label), *analysis.resampling_notes())
            sentences = (*said, *part_sentences(cohort, analysis, row))
    sides = {"test": analysis.test.y.index, "train": task.y.index, "outside": [key]}
    return Explanation(
        synthetic=cohort.synthetic,
        seed=settings.seed,
        settings=settings,
        data=CohortOverview.of(cohort),
        task=TaskOverview.of(task, cohort),
        person=str(person).strip(),
        side=next(side for side, people in sides.items() if key in people),
        outcome=task.y.loc[[key]].iloc[0] if key in task.y.index else None,
        model=settings.explained_model,
        prediction=label,
        risks={name: float(shap.probabilities[0, shap.place_of(name)]) for name in task.classes},
        base=float(shap.base[0, shap.place_of(label)]),
        scale=shap.scale,
        lime_fit=lime_fit,
        contributions=contributions,
        rule_models=tuple(traces),
        sentences=sentences,
    )


def _find(cohort: Cohort, person: str) -> str:
    people, what = cohort.people, "an identifier"
    names = people.index.to_series()
    if "row" in people:
        names, what = people["row"].astype(str), "a row number (there is no --id column)"
    for candidates in (names == person.strip(), names.str.lower() == person.strip().lower()):
        if candidates.any():
            return str(people.index[candidates][0])
    example = f", such as {names.iloc[0]}" if cohort.synthetic else ""
    raise InputError(f"--person matches nobody in {cohort.name}. Give {what}{example}.")


def _attribute(
    analysis: Analysis, row: pd.DataFrame
) -> tuple[Attributions, str, tuple[Contribution, ...], float | None]:
    settings, train = analysis.settings, analysis.train
    columns = analysis.selected
    model = analysis.classifier(settings.explained_model, columns)
    person, X = row[columns], train.X[columns]
    shap = shap_values(model, person, X, seed=settings.seed)
    lime = lime_values(model, person, X, seed=settings.seed)
    label = max(train.classes, key=lambda name: shap.probabilities[0, shap.place_of(name)])
    spread = lime_spread(model, person, X, label, seed=settings.seed)
    by_shap, by_lime = shap.to_frame(label).iloc[0], lime.to_frame(label).iloc[0]
    contributions = tuple(
        Contribution(
            name,
            train.codebook[name].label,
            answer_text(train.codebook[name], person[name].iloc[0]),
            float(by_shap[name]),
            float(by_lime[name]),
            spread[name],
        )
        for name in shap.importance(label)
    )
    fit = None if lime.fit is None else float(lime.fit.r2[0, lime.place_of(label)])
    return shap, label, contributions, fit


def _sentences(analysis: Analysis, shap: Attributions, label: str) -> list[str]:
    codebook, peers = analysis.train.codebook, analysis.mildest_peers(shap.rows)
    return [
        *reason_sentences(shap, label, codebook),
        *peer_sentences(shap, label, codebook, *peers),
    ]


def _trace(model: RuleModel, row: pd.DataFrame, cohort: Cohort, train: Task) -> RuleTrace:
    codebook, withheld = cohort.codebook, model.withheld(row)[0]
    risks = dict(zip(map(str, model.classes), model.predict_proba(row)[0].tolist(), strict=True))
    states = [rule_states(truth)[0] for truth in np.transpose(model.truths(row))]
    change = smallest_change(model, row, codebook, fixed=_fixed(cohort), background=train.X)
    return RuleTrace(
        model.method,
        None if withheld else max(risks, key=risks.__getitem__),
        None if withheld else {label: risks[label] for label in train.classes},
        None if model.positive is None else tuple(model.point_range(row)[0].tolist()),
        tuple(
            RuleState(describe(term.rule, codebook), str(term.rule.label), state, term.points)
            for term, state in zip(model.terms, states, strict=True)
        ),
        change,
        counterfactual_sentence(change, codebook),
    )


def _fixed(cohort: Cohort) -> set[str]:
    """Return what cannot be answered differently: age, sex, genes, the past."""
    landmarks = {name for landmark, name in cohort.landmarks.items() if landmark != "severity"}
    return landmarks | {v.name for v in cohort.codebook.values() if v.group in _FIXED_GROUPS}
