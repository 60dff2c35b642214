"""Small cohorts written out visit by visit."""

import numpy as np
import pandas as pd

from rulekit.cohort.codebook import Variable
from rulekit.cohort.cohort import Cohort

CODEBOOK = {
    variable.name: variable
    for variable in [
        Variable("AGE", "Age", "continuous", "demographics"),
        Variable("SEX", "Sex", "binary", "demographics", levels={1.0: "male", 2.0: "female"}),
        Variable("RACE", "Race", "nominal", "demographics", levels={1.0: "White", 2.0: "Black"}),
        Variable("BOX", "Memory", "ordinal", "cdr"),
        Variable("SUM", "Sum of boxes", "continuous", "cdr", "prognostic"),
        Variable("STAGE", "Stage", "ordinal", "cdr", "refused", reason="it restates the diagnosis"),
        Variable("TEST", "A test", "continuous", "cognition", "optional"),
    ]
}
_STATUS = {"NC": "NC", "MCI": "MCI", "AD": "dementia", "FTD": "dementia", "odd": "impaired"}


def cohort_of(histories, people=None, **columns):
    """``histories`` maps each person to {years: diagnosis}. BOX holds the visit's time."""
    rows = [(who, float(t), dx) for who in sorted(histories) for t, dx in histories[who].items()]
    visits = pd.DataFrame(rows, columns=["person", "years", "diagnosis"])
    visits["cognitive_status"] = visits["diagnosis"].map(_STATUS)
    visits["diagnosis"] = visits["diagnosis"].replace({"FTD": "other", "odd": "other"})
    for name in CODEBOOK:
        visits[name] = visits["person"].map(columns[name]).astype(float) if name in columns else 1.0
    visits["BOX"] = visits["years"]
    index = pd.Index(sorted(histories), name="person")
    return Cohort(
        "Clinic",
        "by hand",
        visits,
        pd.DataFrame(people, index=index),
        CODEBOOK,
        set_aside={"EVER": "it comes from the future"},
        landmarks={"age": "AGE", "sex": "SEX", "race": "RACE", "severity": "SUM"},
    )


def simulated_progression(n, hazard, dropout, seed):
    """Yearly visits of people with MCI. Rates are per year, and may differ by person."""
    rng = np.random.default_rng(seed)
    onset = rng.geometric(np.broadcast_to(hazard, n))
    last_visit = rng.geometric(np.broadcast_to(dropout, n)) - 1
    return {
        f"p{i:05}": {
            k + (k > 0) * rng.normal(0, 0.08): "AD" if k >= onset[i] else "MCI"
            for k in range(min(last_visit[i], 5) + 1)
        }
        for i in range(n)
    }
