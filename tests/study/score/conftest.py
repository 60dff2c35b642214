import numpy as np
import pandas as pd
import pytest

import rulekit


class Illness:
    """People with a known risk, who may die first, and who drop out sooner if they are frail."""

    DEATH = 0.05

    def table(self, n, seed, *, effect=1.0, base=0.05, centres=0):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(
            {
                "age": rng.integers(60, 90, n),
                "frail": rng.integers(2, size=n),
                "carrier": rng.integers(2, size=n),
                "noise": rng.normal(size=n).round(4),
            }
        )
        dropout = 0.08 * 2.0 ** table["frail"]
        rates = [dropout, self._onset(table, effect, base), np.full(n, self.DEATH)]
        times = rng.exponential(1 / np.array(rates))
        years = times.min(axis=0).clip(max=8)
        table = table.assign(time=years.round(4), event=times.argmin(axis=0) * (years < 8))
        return (
            table.assign(site=[f"Hospital{i}" for i in rng.integers(centres, size=n)])
            if centres
            else table
        )

    def cohort(self, *arguments, **options):
        return self.read(self.table(*arguments, **options))

    def read(self, table):
        site = {"site": "site"} if "site" in table else {}
        return rulekit.read_cohort(
            table, map={"event": {"time": "time", "status": "event"}, **site}
        )

    def risk(self, table, years):
        onset = self._onset(table, 1.0, 0.05).to_numpy()
        either = onset + self.DEATH
        return onset / either * -np.expm1(-years * either)

    def _onset(self, table, effect, base):
        return base * np.exp(effect * (table["frail"] + 0.7 * table["carrier"]))


@pytest.fixture(scope="session")
def illness():
    return Illness()


@pytest.fixture(scope="session")
def score():
    def run(cohort, external=None, **settings):
        settings = rulekit.Settings(**{"repeats": 1, "cv": 3, "jobs": 1} | settings)
        return rulekit.score(settings, cohort, external)

    return run


@pytest.fixture(scope="session")
def developed(illness, score):
    return score(illness.cohort(4000, 0, centres=6), illness.cohort(3000, 1), repeats=2)
