"""A small table whose signal is known, and analyses of it."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd

from rulekit.cohort.read import read_cohort
from rulekit.evaluate.measures import measures_for
from rulekit.study.config import load_settings
from rulekit.study.fitted import Analysis, make_task, split_task
from rulekit.task.outcome import Classes

GROUPS = {"memory": "tests", "echo": "tests", "volume": "scan", "noise": "other", "site": "other"}


def planted_cohort(n=400, seed=0):
    """Risk rises with memory and less with volume. Echo all but copies memory, and has gaps."""
    rng = np.random.default_rng(seed)
    memory, volume, noise, blur, luck = rng.normal(size=(5, n))
    table = pd.DataFrame(
        {
            "memory": memory,
            "echo": np.where(rng.random(n) < 0.2, np.nan, memory + 0.3 * blur),
            "volume": volume,
            "noise": noise,
            "site": rng.choice(["a", "b", "c"], n),
            "state": np.where(2 * memory + 1.3 * volume + 0.8 * luck > 1.3, "ill", "well"),
        }
    )
    return cohort_of(table, GROUPS)


def cohort_of(table, groups=None):
    cohort = read_cohort(table, target="state")
    grouped = {
        name: replace(cohort.codebook[name], group=group) for name, group in (groups or {}).items()
    }
    return replace(cohort, codebook={**cohort.codebook, **grouped})


def analysis_of(cohort, **options):
    quick = {
        "positive": "ill",
        "jobs": 1,
        "small_sample": 0,
        "models": ["rf"],
        "rf": {"n_trees": 25},
        "selection": {"method": "none"},
    }
    options["prepare"] = {"cramers_v": 1, **options.get("prepare", {})}
    settings = load_settings(**quick | options)
    return Analysis(*split_task(make_task(cohort, settings), settings), settings)


def with_other_test_people(analysis):
    """Return the analysis afresh, with the test people's values and outcomes spoiled."""
    test = analysis.test
    X = test.X.assign(**{name: 5 - 3 * test.X[name] for name in test.X.select_dtypes("number")})
    y = pd.Series(np.roll(test.y, 1), index=test.y.index)
    return Analysis(
        analysis.train, replace(test, X=X, outcome=Classes(y, test.classes)), analysis.settings
    )


def exhibits_of(part, analysis):
    module = import_module(f"rulekit.analyses.{part}")
    return module.exhibits(None, analysis, measures_for(analysis.train, analysis.test, 0))


def by_name(exhibit):
    return {next(iter(row.values())): row for row in exhibit.rows}
