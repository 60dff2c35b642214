"""The TADPOLE challenge's own conventions: its first month, its outcomes and its monthly file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit.cohort.cohort import Cohort
from rulekit.cohort.read import read_one_table
from rulekit.cohort.visits import SYNTHETIC

FIRST_MONTHS = {"TADPOLE": "2018-01"}
"""The first month to forecast, by cohort."""

_CLASS_NAMES = {"NC": "CN"}


def find_outcomes(path: Path) -> Cohort | None:
    """Return D4, if this folder or zip holds it."""
    return read_one_table(path, "TADPOLE_D4")


def monthly_table(
    people: pd.Index,
    months: NDArray[np.datetime64],
    probabilities: NDArray[np.float64],
    classes: Sequence[str],
    *,
    synthetic: bool,
) -> pd.DataFrame:
    """Return a submission's diagnosis columns, from ``probabilities`` (people, months, classes)."""
    columns = {
        "RID": people.repeat(len(months)),
        "Forecast Month": np.tile(np.arange(1, len(months) + 1), len(people)),
        "Forecast Date": pd.Categorical.from_codes(
            np.tile(np.arange(len(months)), len(people)), months.astype(str)
        ),
    }
    for place, label in enumerate(classes):
        heading = f"{_CLASS_NAMES.get(label, label)} relative probability"
        columns[heading] = probabilities[:, :, place].ravel()
    return pd.DataFrame(columns | ({SYNTHETIC: 1} if synthetic else {}))
