"""Two models in series: a diagnosis, then progression for those whom it finds to have MCI."""

from typing import Any

import pandas as pd
from numpy.typing import NDArray

from rulekit._text import percent
from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures, class_probabilities, scored_rows
from rulekit.study.fitted import Analysis, held_out_analysis, make_task
from rulekit.study.settings import Settings
from rulekit.study.table import Row, Table
from rulekit.task.question import in_years

_FIRST, _SECOND = "nc_mci_ad", "mci_progression"


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    if analysis.train.subset == _FIRST and not analysis.train.horizon:
        return []  # the first layer alone: the series is shown with the second
    if analysis.train.subset != _SECOND or analysis.settings.late_entry:
        raise NotEnoughData(f"Its second layer needs `subset={_SECOND!r}`, without `late_entry`.")
    first, test = _layer(cohort, analysis.settings, _FIRST), measures.task
    passed = pd.Series(_predicted(first, first.test.X) == "MCI", first.test.y.index)
    flagged = _predicted(analysis, test.X) == test.classes[-1]
    in_series = flagged & passed.reindex(test.y.index, fill_value=False).to_numpy()
    progressed = (test.y == test.classes[-1]).to_numpy()
    rows: list[Row] = [
        {
            "layers": name,
            "sensitivity": shared.share(test, flags, progressed),
            "specificity": shared.share(test, ~flags, ~progressed),
        }
        for name, flags in (("second alone", flagged), ("both, in series", in_series))
    ]
    note = (
        f"Among {len(test.y):,} test people with MCI and a known outcome. In series, progression "
        "is predicted only for those whom the first layer also finds to have MCI."
    )
    title = f"Progression within {in_years(test.horizon)}, by the two layers"
    return [
        _passed_on(first, passed),
        Table("layers", title, rows, ("sensitivity", "specificity"), (note,)),
    ]


def sentences(cohort: Cohort, analysis: Analysis, person: pd.DataFrame) -> list[str]:
    """Pass a person whom the first layer finds to have MCI on to the second."""
    if analysis.train.subset != _FIRST or _predicted(analysis, person)[0] != "MCI":
        return []
    second = _layer(cohort, analysis.settings, _SECOND)
    at_risk = pd.concat([scored_rows(second.train), scored_rows(second.test)])
    if person.index[0] not in at_risk.index:
        return ["The second layer is for people diagnosed with MCI, so it says nothing here."]
    model = shared.selected_model(second)
    share = class_probabilities(model, at_risk.loc[person.index], second.train.classes)[0, -1]
    when = in_years(second.train.horizon)
    return [f"Passed on as MCI, the second layer gives {percent(share)} for progression in {when}."]


def _layer(cohort: Cohort, settings: Settings, subset: str) -> Analysis:
    """The split is the cohort's, so no test person of one layer trains the other."""
    settings = settings.model_copy(update={"subset": subset, "horizon": None})
    return held_out_analysis(make_task(cohort, settings), settings, None)


def _predicted(layer: Analysis, X: pd.DataFrame) -> NDArray[Any]:
    return shared.predicted(shared.selected_model(layer), X, layer.train.classes)


def _passed_on(first: Analysis, passed: pd.Series) -> Table:
    groups = {label: passed[first.test.y == label] for label in first.test.classes}
    rows: list[Row] = [
        {"diagnosis": label, "people": len(members), "passed on": int(members.sum())}
        for label, members in groups.items()
    ]
    note = "The second layer learned from people with MCI alone, and does not hold for the others."
    title = "Test people whom the first layer passes on as MCI"
    return Table("layers_passed", title, rows, notes=(note,))
