"""Small studies for the report's tests, each run once."""

from functools import cache

import numpy as np
import pandas as pd

from rulekit.cohort.read import read_cohort
from rulekit.study import api
from rulekit.study.score.api import score
from rulekit.study.settings import Settings

MARKUP, FORMULA, AWKWARD = "<b>x</b>", "=1+1", "$a_{1}$ \"q\" 'r' </script> & __proto__"
QUICK = {
    "selection": {"method": "none"},
    "models": ["rf"],
    "rf": {"n_trees": 10},
    "sirus": {"n_trees": 300},
    "resamples": 2,
    "small_sample": 0,
    "repeats": 1,
    "explained_people": 40,
    "n_rules": 6,
    "jobs": 1,
}


def settings(**changes):
    return Settings(**(QUICK | changes))


def odd_table(classes=("<i>ill</i>", "well"), n=500, seed=0):
    """A table whose names are markup and formulas, with every kind of column and many gaps."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            MARKUP: rng.normal(70, 8, n).round(1),
            FORMULA: rng.integers(0, 4, n).astype(float),
            AWKWARD: rng.choice(["<u>red</u>", 'say "hi"', "it's", "blue"], n),
            "flag": rng.choice(["no", "yes"], n),
        }
    )
    load = (table[MARKUP] - 70) / 8 + 0.8 * table[FORMULA] + 1.5 * (table["flag"] == "yes")
    load += 2 * table[AWKWARD].isin(["<u>red</u>", "it's"]) + rng.normal(0, 0.6, n)
    outcome = pd.qcut(load, len(classes), labels=list(classes)).astype(str)
    table = table.mask(rng.random(table.shape) < 0.12)
    return table.assign(outcome=outcome, who=[f"WHO{k:05}" for k in range(n)])


def odd_cohort(table):
    return read_cohort(table, target="outcome", id="who")


@cache
def odd_study(classes=("<i>ill</i>", "well"), combine="logistic"):
    chosen = settings(sirus={"n_trees": 300, "combine": combine})
    return api.run(chosen, odd_cohort(odd_table(classes)))


@cache
def cohort_study():
    """A diagnosis and a progression task, validated on ADNI."""
    chosen = settings(
        people=2500,
        subsets=["nc_mci", "mci_progression"],
        horizons=[0],
        predictors=["NACCAGE", "SEX", "NACCMMSE", "CDRSUM", "MEMORY", "BILLS", "REMDATES"],
        selection={"trees": 20, "rounds": 10},
    )
    return api.run(chosen)


@cache
def card_study():
    """A card for progression that must hold the MMSE, which has a substitute, and the CDR sum."""
    names = ["NACCAGE", "NACCMMSE", "CDRSUM", "BILLS"]
    return score(settings(people=2500, predictors=names, keep=names, cv=2, external="adni"))


@cache
def noise_study():
    table = odd_table(n=300)
    table["outcome"] = np.random.default_rng(0).permutation(table["outcome"])
    chosen = settings(selection={"trees": 20, "rounds": 10}, methods=["sirus", "score"])
    return api.find_rules(chosen, odd_cohort(table))
