"""A Cohort becomes a Task: who is included, and what their outcome is."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData, unknown_name
from rulekit.task.eligibility import meets
from rulekit.task.follow_up import FollowUp, event_times
from rulekit.task.predictors import choose_predictors
from rulekit.task.subsets import FIVE_STAGE, Subset, find_subset
from rulekit.task.task import FlowStep, Task
from rulekit.task.wording import in_years, task_population, task_title

Dementia = Literal["ad", "any"]
WINDOW_YEARS = 0.5
_MOST_CLASSES = 20
_OTHER_DEMENTIA = "dementia without AD as a cause"
_IMPAIRED = "impaired but not MCI"


class _Flow:
    """The index visits still in the task, and the count of people lost at each step."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows
        self.steps = [FlowStep("People in the cohort", 0, rows.index.nunique())]

    def drop(self, reason: str, leaving: pd.Series) -> None:
        self.rows = self.rows[~leaving.to_numpy()]
        remaining = self.rows.index.nunique()
        if removed := self.steps[-1].remaining - remaining:
            self.steps.append(FlowStep(reason, removed, remaining))

    def keep_classes(self, outcomes: pd.Series, classes: Sequence[str], when: str) -> pd.Series:
        """Drop people whose outcome is not among ``classes``, and return the others' outcomes."""
        for label in sorted(set(outcomes.dropna()) - set(classes)):
            self.drop(f"{label[0].upper()}{label[1:]} {when}", outcomes == label)
            outcomes = outcomes[outcomes != label]
        return outcomes


def build_task(
    cohort: Cohort,
    subset: str | None = None,
    horizon: float | None = None,
    *,
    with_: Sequence[str] = (),
    without: Sequence[str] = (),
    predictors: Sequence[str] | None = None,
    where: Sequence[str] | str = (),
    dementia: Dementia = "ad",
    keep_prevalent: bool = False,
    positive: str | None = None,
) -> Task:
    """Return the task. `Cohort.task` documents the arguments."""
    question = _question(cohort, subset, positive)
    horizon = question.default_horizon if horizon is None else float(horizon)
    _check(cohort, question, horizon, dementia)
    names = choose_predictors(
        cohort, prognostic=question.is_progression, only=predictors, with_=with_, without=without
    )
    visits = cohort.visits.assign(diagnosis=visit_diagnoses(cohort, dementia))
    first = index_visits(visits)

    flow, follow_up = _Flow(first), None
    for criteria in [where] if isinstance(where, str) else where:
        flow.drop(f"Not known to meet {criteria}", ~meets(cohort, flow.rows, criteria))
    if question.is_progression:
        follow_up = _follow(cohort, question, horizon, flow, names)
        y = follow_up.outcome["fate"].loc[flow.rows.index]
    elif question is FIVE_STAGE:
        groups = cohort.people["entry_group"].astype("str")
        flow.drop("No entry group", groups.loc[flow.rows.index].isna())
        y = groups.loc[flow.rows.index]
    elif horizon:
        y = _later_outcomes(visits, question, horizon, flow, keep_prevalent)
    else:
        flow.drop(
            f"No {cohort.target or 'first diagnosis'} recorded", flow.rows["diagnosis"].isna()
        )
        y = flow.keep_classes(flow.rows["diagnosis"], question.classes, "at the first visit")

    return Task(
        subset=question.name,
        title=task_title(question, horizon),
        horizon=horizon,
        classes=question.classes,
        population=task_population(cohort, question, horizon, dementia, keep_prevalent, where),
        X=predictor_table(cohort, flow.rows, names),
        y=y.astype("str").rename("outcome"),
        context=_context(cohort, flow.rows),
        codebook={name: cohort.codebook[name] for name in names},
        flow=tuple(flow.steps),
        landmarks={key: cohort.codebook[name] for key, name in cohort.landmarks.items()},
        roster=_roster(cohort),
        follow_up=follow_up,
    )


def index_visits(visits: pd.DataFrame) -> pd.DataFrame:
    """Return each person's first visit, indexed by person; every row if there is no clock."""
    if visits["years"].notna().any():
        visits = visits.drop_duplicates("person")
    return visits.set_index("person")


def predictor_table(cohort: Cohort, rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Return these columns of ``rows`` as estimators take them, the nominal ones as categories."""
    nominal = [name for name in names if cohort.codebook[name].kind == "nominal"]
    return rows[list(names)].astype(dict.fromkeys(nominal, "category"))


def _question(cohort: Cohort, subset: str | None, positive: str | None) -> Subset:
    if cohort.target is None:
        return find_subset(subset or "nc_ad")
    if subset is not None:
        raise InputError(
            f"--subset {find_subset(subset).name} needs diagnoses, but the outcome here is the "
            f"column {cohort.target!r}. Leave --subset out, or name the diagnoses in a --map file."
        )
    counts = cohort.visits["diagnosis"].value_counts()
    if len(counts) > _MOST_CLASSES:
        raise InputError(
            f"{cohort.target!r} has {len(counts)} different values and the limit is "
            f"{_MOST_CLASSES} classes. Name a column of classes with --target."
        )
    labels = sorted(counts.index)
    if positive is not None and positive not in labels:
        raise unknown_name("positive class", positive, labels)
    last = positive or _presumed_positive(labels)
    classes = tuple(sorted(labels, key=lambda label: label == last))
    return Subset("target", " v ".join(classes), classes)


def _presumed_positive(labels: Sequence[str]) -> str | None:
    """Return the label that plainly names a disease. With none, the last in order is positive."""
    by_lower = {label.lower(): label for label in labels}
    for word in ("ad", "dementia", "demented", "mci", "impaired", "case", "patient"):
        if word in by_lower:
            return by_lower[word]
    return None


def _check(cohort: Cohort, question: Subset, horizon: float, dementia: str) -> None:
    if dementia not in {"ad", "any"}:
        raise unknown_name("--dementia", dementia, ["ad", "any"])
    if not 0 <= horizon < np.inf or (question.is_progression and not horizon):
        raise InputError(f"--horizon is {horizon:g}. Give a number of years ahead, such as 3.")
    if horizon and not (cohort.visits["years"] > 0).any():
        raise NotEnoughData(
            f"A horizon needs follow-up visits with their times, and {cohort.name} has none. "
            "Use --horizon 0, or name a table's person and time columns in a --map file."
        )
    if question is FIVE_STAGE:
        if horizon or "entry_group" not in cohort.people:
            raise InputError(
                "five_stage needs --horizon 0 and ADNI's entry groups, which ADNIMERGE holds. "
                "For other data use --subset nc_mci_ad."
            )
    elif "AD" in question.classes and not (
        cohort.records_cause or cohort.target or dementia == "any"
    ):
        raise InputError(
            f"{cohort.name} has no column for the cause of dementia, so AD cannot be told from "
            "other dementias. Add that column, or count all dementia with --dementia any."
        )


def visit_diagnoses(cohort: Cohort, dementia: Dementia) -> pd.Series:
    """Return each visit's diagnosis, with "other" spelled out for the flow."""
    diagnosis = cohort.visits["diagnosis"].astype("str")
    if cohort.target is not None:
        return diagnosis
    demented = cohort.visits["cognitive_status"] == "dementia"
    other_dementia = "AD" if dementia == "any" else _OTHER_DEMENTIA
    return diagnosis.mask(diagnosis == "other", _IMPAIRED).mask(
        demented & (diagnosis != "AD"), other_dementia
    )


def _later_outcomes(
    visits: pd.DataFrame, question: Subset, horizon: float, flow: _Flow, keep_prevalent: bool
) -> pd.Series:
    flow.drop("No first diagnosis recorded", flow.rows["diagnosis"].isna())
    if not keep_prevalent:
        flow.drop(
            "Dementia already at the first visit", flow.rows["cognitive_status"] == "dementia"
        )
    later = visits.loc[visits["diagnosis"].notna() & (visits["years"] > 0), ["person", "diagnosis"]]
    distance = (visits["years"][later.index] - horizon).abs()
    nearest_first = distance[distance <= WINDOW_YEARS].sort_values(kind="stable").index
    outcomes = later.loc[nearest_first].drop_duplicates("person").set_index("person")["diagnosis"]
    when = f"at {in_years(horizon)}"
    flow.drop(
        f"No diagnosis {when}, give or take six months", outcomes.reindex(flow.rows.index).isna()
    )
    return flow.keep_classes(outcomes.loc[flow.rows.index], question.classes, when)


def _follow(
    cohort: Cohort, question: Subset, horizon: float, flow: _Flow, names: Sequence[str]
) -> FollowUp:
    flow.drop(
        f"Not {question.enter} at the first visit", flow.rows["cognitive_status"] != question.enter
    )
    at_risk = flow.rows
    visits = cohort.visits[["person", "years", "cognitive_status"]].dropna()
    flow.drop("No dated visit", ~at_risk.index.to_series().isin(visits["person"]))
    at_risk, visits = flow.rows, visits[visits["person"].isin(flow.rows.index)]
    deaths = cohort.people.reindex(columns=["death_years"])["death_years"]
    outcome, dementia = (
        event_times(visits, events, horizon, deaths, exact_onset=cohort.exact_onset)
        for events in (question.events, ["dementia"])
    )
    when = in_years(horizon)
    reasons = {
        "died": f"Died before {when}",
        "lost": f"Lost to follow-up before {when}",
        "unclear": f"Progressed between visits either side of {when}",
    }
    for fate, reason in reasons.items():
        flow.drop(f"{reason} (weighted for)", outcome["fate"].loc[flow.rows.index] == fate)
    risk_factors = _context(cohort, at_risk).filter(["severity", "age"]).select_dtypes("number")
    return FollowUp(predictor_table(cohort, at_risk, names), outcome, dementia, risk_factors)


def _context(cohort: Cohort, rows: pd.DataFrame) -> pd.DataFrame:
    context = {"baseline": rows["diagnosis"]}
    for landmark, name in cohort.landmarks.items():
        variable = cohort.codebook[name]
        in_words = landmark not in {"age", "severity"} and variable.levels
        context[landmark] = (
            rows[name].map(variable.levels).astype("str") if in_words else rows[name]
        )
    if "site" in cohort.people:
        context["site"] = cohort.people["site"].loc[rows.index]
    context["follow_up"] = cohort.visits.groupby("person")["years"].max().loc[rows.index]
    return pd.DataFrame({name: column.array for name, column in context.items()}, index=rows.index)


def _roster(cohort: Cohort) -> pd.DataFrame:
    first = cohort.visits[["person", "diagnosis"]].drop_duplicates("person").set_index("person")
    stratum = first["diagnosis"].astype("str").fillna("unknown")
    return cohort.people.filter(["site", "entry_year"]).assign(stratum=stratum)
