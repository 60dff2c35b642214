"""Why one person got their prediction. All of it is private."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from rulekit import __version__
from rulekit._progress import step
from rulekit._text import in_series, percent
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError
from rulekit.explain.attributions import Attributions
from rulekit.explain.local import SeedSpread, lime_spread
from rulekit.explain.packages import package_lime, package_shap
from rulekit.explain.sentences import answers, conflict_sentences, peer_sentences, reason_sentences
from rulekit.explain.shapley import shap_values
from rulekit.explain.trace import RuleTrace, trace
from rulekit.models.registry import find_model
from rulekit.rules.registry import METHODS
from rulekit.rules.saved import load_rules
from rulekit.rules.wording import outcome_name
from rulekit.study import applying
from rulekit.study.inputs import checked_development, development_cohort
from rulekit.study.overview import CohortOverview, TaskOverview
from rulekit.study.predict import own_names, predict
from rulekit.study.settings import Settings
from rulekit.study.subject import Subject, find_person, known_by_row, subject_of
from rulekit.study.table import Row, Table
from rulekit.task.harmonise import converted_cells
from rulekit.task.question import in_years

_MOST_VARIABLES = 8
_SIDES = {
    "test": "The models have not seen this person.",
    "train": "The models were fitted on this person too, so they may look too sure.",
    "outside": "This person is not in the study, and is only taken to be among those.",
}


@dataclass(frozen=True)
class Contribution:
    """One variable's push toward the predicted class, with LIME's spread over ten seeds.

    ``answer`` also gives what the model read, where the value was replaced or filled in.
    """

    variable: str
    label: str
    answer: str
    shap: float
    lime: float
    lime_seeds: SeedSpread


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """A classifier's prediction for one person and each rule model's, or a saved model's alone.

    Attributes
    ----------
    by_row : bool
        Whether ``person`` is a row number, in a table without identifiers.
    side : {"train", "test", "outside"} or None
        Whether the models saw this person. None for a saved model, which holds no identifiers.
    risks : dict or None
        The probability of each class. None in a comparison of groups at a horizon, for someone
        outside the classes, and for a card whose risks are by year (see ``rule_models``).
    base : float or None
        The classifier's average output for ``prediction``, on ``scale``. SHAP's values add to it.
    lime_fit : float or None
        The R squared of LIME's local model.
    summary, sentences : tuple of str
        The prediction and whom it holds for; then the reasons.

    Examples
    --------
    >>> import rulekit
    >>> cohort = rulekit.synthetic_cohort("nacc", people=200)
    >>> person = cohort.visits.dropna(subset="NACCMMSE")["person"].iloc[0]
    >>> explanation = rulekit.explain_person(person, rulekit.Settings(rules="mmse"), cohort)
    >>> explanation.to_frame()["variable"].tolist()
    ['NACCMMSE']
    """

    command: str = "explain"
    synthetic: bool
    version: str = __version__
    seed: int
    settings: Settings = field(repr=False)
    data: CohortOverview = field(repr=False)
    task: TaskOverview | None = field(default=None, repr=False)
    title: str
    population: str
    person: str
    by_row: bool = False
    side: str | None = None
    outcome: str | None = None
    model: str
    prediction: str | None
    risks: dict[str, float] | None
    base: float | None = None
    scale: str | None = None
    lime_fit: float | None = None
    contributions: tuple[Contribution, ...] = ()
    rule_models: tuple[RuleTrace, ...]
    summary: tuple[str, ...]
    sentences: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """Return SHAP and LIME by variable or, for a saved model, its items or rules."""
        if not self.contributions:
            return pd.DataFrame(map(vars, self.rule_models[0].items or self.rule_models[0].rules))
        return pd.DataFrame(
            {**vars(row), "lime_seeds": row.lime_seeds.sd} for row in self.contributions
        ).rename(columns={"lime_seeds": "lime_sd"})

    def to_shap(self) -> Any:
        """Return the SHAP values as a ``shap.Explanation``, for ``shap.plots.waterfall``."""
        if not self.contributions:
            raise InputError("A saved model has no SHAP values. Read its `rule_models` instead.")
        import shap

        values, labels, worded = zip(
            *((row.shap, row.label, row.answer) for row in self.contributions), strict=True
        )
        return shap.Explanation(
            np.array(values), self.base, display_data=np.array(worded), feature_names=labels
        )

    def tables(self) -> list[Table]:
        """Return the classifier's table, then one for each rule model."""
        own = [_contribution_table(self)] if self.contributions else []
        return own + [(_card_table if t.points else _rule_table)(t) for t in self.rule_models]

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(float_format="{:.3f}".format)


def explain_person(
    person: str, settings: Settings | None = None, cohort: Cohort | None = None
) -> Explanation:
    """Explain one person's prediction, by models fitted now or by the saved ``rules``.

    Parameters
    ----------
    person : str
        An identifier or, in a table without them, a row number.
    settings : Settings, optional
        With no ``subset``, the task is one of ``subsets`` whose population holds the person.
    cohort : Cohort, optional
        Stands in for the data that the settings name.

    Returns
    -------
    Explanation

    Raises
    ------
    InputError
        If the model is of the future, and the person is known to be outside its population.

    Examples
    --------
    >>> import rulekit
    >>> cohort = rulekit.synthetic_cohort("nacc", people=200)
    >>> person = cohort.visits.dropna(subset="NACCMMSE")["person"].iloc[0]
    >>> explanation = rulekit.explain_person(person, rulekit.Settings(rules="mmse"), cohort)
    >>> explanation.rule_models[0].total in (0, 1)
    True
    """
    person, settings = str(person).strip(), settings or Settings()
    if settings.rules is not None:
        return _saved(person, settings, cohort or development_cohort(settings, unlabelled=True))
    cohort = checked_development(settings, cohort)
    with threadpool_limits(1):
        subject = subject_of(cohort, settings, find_person(cohort, person))
        with step("Explaining"):
            return _fitted(person, settings, cohort, subject)


def _fitted(person: str, settings: Settings, cohort: Cohort, subject: Subject) -> Explanation:
    task, codebook, seed = subject.task, subject.task.codebook, settings.seed
    explained = subject.pipeline, subject.row, subject.background
    by_shap = package_shap if settings.explainer == "packages" else shap_values
    shap = by_shap(*explained, seed=seed)
    is_risk = task.is_risk and not subject.misfit
    if not is_risk and shap.scale == "probability":
        shap = replace(shap, scale="score")
    risks = {label: float(shap.probabilities[0, shap.place_of(label)]) for label in task.classes}
    label = max(risks, key=risks.__getitem__)
    lime = package_lime(*explained, seed=seed, labels=[label])
    worded = answers(subject.pipeline, subject.row, codebook)
    return Explanation(
        synthetic=cohort.synthetic,
        seed=seed,
        settings=settings,
        data=CohortOverview.of(cohort),
        task=task,
        title=task.title,
        population=task.population,
        person=person,
        by_row=known_by_row(cohort, person),
        side=subject.side,
        outcome=subject.outcome,
        model=subject.model,
        prediction=label,
        risks=risks if is_risk else None,
        base=float(shap.base[0, shap.place_of(label)]),
        scale=shap.scale,
        lime_fit=float(lime.fit.r2[0, 0]) if lime.fit else None,
        contributions=tuple(_contributions(subject, shap, lime, worded, seed)),
        rule_models=subject.traces,
        summary=tuple(_summary(subject, label, risks)),
        sentences=(
            *reason_sentences(shap, label, codebook, worded),
            *conflict_sentences(shap, lime, label, codebook),
            *(peer_sentences(shap, label, codebook, *subject.peers) if subject.peers else ()),
            *subject.sentences,
        ),
    )


def _contributions(
    subject: Subject, shap: Attributions, lime: Attributions, worded: dict[str, str], seed: int
) -> Iterator[Contribution]:
    (label,) = lime.classes
    spread = lime_spread(subject.pipeline, subject.row, subject.background, label, seed=seed)
    for name in shap.importance(label):
        by_shap, by_lime = (float(each.to_frame(label)[name].item()) for each in (shap, lime))
        variable = subject.task.codebook[name]
        yield Contribution(name, variable.label, worded[name], by_shap, by_lime, spread[name])


def _summary(subject: Subject, label: str, risks: dict[str, float]) -> Iterator[str]:
    task, classifier = subject.task, f"The classifier ({find_model(subject.model).title})"
    likeness = f"{classifier} finds this person more like the {label} group."
    if subject.misfit:
        yield (
            f"This person {subject.misfit}, which this model cannot answer for, so its figures "
            "only say which of its groups they resemble, and are no risk."
        )
        yield from (likeness, f"It is for {task.population}.")
        return
    if task.is_risk:
        yield f"{classifier} gives {_probabilities(risks)}."
    else:
        better = "mci_progression" if task.subset == "mci_ad" else "nc_progression"
        yield from (likeness, f"To ask what may become of them, use `subset={better!r}`.")
    if task.competing:
        yield f"Stable includes those for whom {task.competing} comes first."
    if subject.outcome:
        yield f"The recorded outcome is {subject.outcome}."
    yield f"This holds among {task.population}."
    yield _SIDES[subject.side]
    if (blank := int(subject.row.isna().sum(axis=None))) > subject.row.size / 2:
        yield f"{blank} of its {subject.row.size} answers were missing, and were filled in."


def _saved(person: str, settings: Settings, cohort: Cohort) -> Explanation:
    """Follow what ``predict`` does with the person's first visit."""
    key, path = find_person(cohort, person), str(settings.rules)
    predictions = predict(path, settings, cohort)
    reason = predictions.people.set_index("person").at[own_names(cohort)[key], "reason"]
    if reason in {applying.HAS_EVENT, applying.OUTSIDE}:
        raise InputError(
            f"This person gets no risk ({reason}). The model is for {predictions.population}."
        )
    saved = applying.with_substitutes(load_rules(path), settings)
    model, visits = applying.risk_model(saved), applying.as_learned(saved, cohort).visits
    classes = [str(label) for label in saved.about.get("classes") or model.classes]
    row = visits[visits["person"] == key].head(1)
    traced = trace(model, row, saved.codebook, classes, predictions.years)
    converted = [
        f"{saved.codebook[name].label} was converted from {other.label}."
        for name, cells in converted_cells(row, saved.codebook).items()
        if cells.any() and (other := saved.codebook[name].substitute)
    ]
    return Explanation(
        synthetic=predictions.synthetic,
        seed=settings.seed,
        settings=settings,
        data=predictions.data,
        title=_method_title(traced),
        population=saved.population,
        person=person,
        by_row=known_by_row(cohort, person),
        model=model.method,
        prediction=traced.call,
        risks=traced.risks,
        rule_models=(traced,),
        summary=(_outcome_sentence(traced), f"This holds among {saved.population}."),
        sentences=(*converted, *predictions.notes),
    )


def _contribution_table(explanation: Explanation) -> Table:
    pushes = explanation.contributions
    shown = pushes[:_MOST_VARIABLES]
    rows: list[Row] = [
        {"Variable": row.label, "Answer": row.answer, "SHAP": row.shap, "LIME": row.lime}
        for row in shown
    ]
    if rest := pushes[_MOST_VARIABLES:]:
        summed = sum(row.shap for row in rest)
        rows.append({"Variable": f"{len(rest)} more", "Answer": "", "SHAP": summed, "LIME": ""})
    note = (
        f"SHAP is the change in {explanation.scale} from an average of {explanation.base:.3f}. "
        "LIME is the change from any other answer, by a line that accounts for "
        f"{percent(explanation.lime_fit)} of the model near this person; seeds move it by up to "
        f"{max(row.lime_seeds.high - row.lime_seeds.low for row in shown):.3f}."
    )
    formats = dict.fromkeys(("SHAP", "LIME"), "+.3f")
    title = f"What pushes the classifier toward {outcome_name(explanation.prediction)}"
    return Table("contributions", title, rows, (), [note], True, formats, "brief")


def _rule_table(traced: RuleTrace) -> Table:
    """List the rules by how far each moves the predicted class."""
    label, is_vote = traced.call or "", traced.method == "furia"
    heading, rows = f"Adds to {label}", list[Row]()
    for rule in sorted(traced.rules, key=lambda rule: -abs(rule.adds[label]) if rule.adds else 0):
        if not (is_vote and rule.adds) or any((rule.adds or {}).values()):
            text = f"{rule.text} \N{RIGHTWARDS ARROW} {rule.label}{rule.class_mix}"
            row = {"Rule": text, "Is": rule.state}
            rows.append({**row, **({heading: rule.adds[label]} if rule.adds else {})})
    table = replace(_trace_table(traced, rows), formats={heading: "+.3f"}, ranked=True)
    if not traced.base:
        return table
    total = traced.base[label] + sum(rule.adds[label] for rule in traced.rules if rule.adds)
    start = "that the votes leave open" if is_vote else "before any rule"
    note = f"All of them, with the {traced.base[label]:.3f} {start}, come to {total:.3f}."
    if is_vote:
        note += " Only rules with a vote are shown, and one that is nearly met can have one."
    return replace(table, notes=[note, *table.notes])


def _card_table(traced: RuleTrace) -> Table:
    rows: list[Row] = [
        {
            "Item": item.label,
            "Answer": item.answer,
            "Points": "" if item.points is None else item.points,
            "Most": item.most,
        }
        for item in traced.items
    ]
    total = " to ".join(map(str, dict.fromkeys(traced.points or ())))
    most = sum(item.most for item in traced.items)
    rows.append({"Item": "Total", "Answer": "", "Points": total, "Most": most})
    return _trace_table(traced, rows)


def _trace_table(traced: RuleTrace, rows: list[Row]) -> Table:
    # A saved model has no search for a change, and its outcome is already the summary.
    notes = [_outcome_sentence(traced), traced.sentence] if traced.smallest_change else []
    notes = notes[:1] if traced.withheld else notes
    return Table(traced.method, _method_title(traced), rows, (), notes, True, level="brief")


def _outcome_sentence(traced: RuleTrace) -> str:
    if traced.withheld:
        return "Too many answers are missing for a result."
    if traced.call and not traced.risks:
        return f"The rules find this person more like the {traced.call} group."
    if traced.total is None:
        return f"The rules give {_probabilities(traced.risks or {})}."
    total = f"The total is {traced.total:.3g}"
    if any(item.points is None for item in traced.items):
        total += ", counting each blank at its training mean"
    if not traced.card_risks:
        return f"{total}. The card holds no risk for that total."
    of = f" of {outcome_name(list(traced.risks)[-1])}" if traced.risks else ""
    return f"{total}. The risk{of} is {in_series(_timed_risks(traced))}."


def _timed_risks(traced: RuleTrace) -> Sequence[str]:
    return [
        percent(row.risk)
        + (f" within {in_years(row.years)}" if row.years else "")
        + (
            f" ({percent(row.low)} to {percent(row.high)}, by the blanks)"
            if row.low < row.high
            else ""
        )
        for row in traced.card_risks
    ]


def _probabilities(risks: dict[str, float]) -> str:
    ranked = sorted(risks, key=lambda label: -risks[label])
    return in_series(f"{percent(risks[label])} for {outcome_name(label)}" for label in ranked)


def _method_title(traced: RuleTrace) -> str:
    return METHODS[traced.method].title if traced.method in METHODS else "Score card"
