"""Seeded inputs. Each is written once, into a folder that every contender is then given."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.speed.commands import NACC_FILE, rulekit

N_INFORMATIVE = 24
N_TEST = 10_000
SUPPORT = Path(os.environ.get("RULEKIT_OPEN_DATA", ""), "survival", "support.csv")
_CUTS = [[0.8], [0.4, 1.2], [0.2, 0.9, 1.5], [0, 0.6, 1.2, 1.8]] * 2
_CUTS[-1] = np.linspace(-1.6, 1.6, 8)
_FORMS = (
    (8, 1.5, [0, 0.7, 1.4, 2]),
    (12, 1.0, [0.5, 0.9, 1.3]),
    (12, 0.4, [0.9, 1.4, 2]),
    (15, 0.2, [1]),
)


class Table(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray

    def accuracy(self, model):
        return float(np.mean(model.predict(self.X_test) == self.y_test))

    def auc(self, model):
        ranks = pd.Series(model.predict_proba(self.X_test)[:, 1]).rank().to_numpy()
        return float(
            (ranks[self.y_test == 1].mean() - ranks[self.y_test == 0].mean()) / len(ranks) + 0.5
        )

    def head(self, n):
        return Table(*(part[:n] for part in self))

    def standardised(self):
        mean, spread = self.X.mean(), self.X.std()
        return self._replace(X=(self.X - mean) / spread, X_test=(self.X_test - mean) / spread)


def load(folder):
    X, y = pd.DataFrame(np.load(folder / "X.npy")).add_prefix("v"), np.load(folder / "y.npy")
    return Table(X[N_TEST:], y[N_TEST:], X[:N_TEST], y[:N_TEST])


def table(folder, _, size, columns, continuous=False):
    """Write ``size`` training rows. The first 24 columns measure three traits; the rest are noise.

    They run from strong to barely detectable, which keeps Boruta undecided, as a cohort does.
    The label depends on the traits, on the product of two of them, and on chance.
    """
    random, n = np.random.default_rng(0), size + N_TEST
    traits = 0.7 * random.normal(size=(n, 1)) + 0.7 * random.normal(size=(n, 3))
    risk = traits.sum(axis=1) + 0.5 * traits[:, 0] * traits[:, 1] + 1.5 * random.normal(size=n)
    X = random.normal(size=(n, columns))
    for column, loading in enumerate(np.geomspace(1.5, 0.02, N_INFORMATIVE)):
        X[:, column] = (X[:, column] + loading * traits[:, column % 3]) / np.hypot(1, loading)
    for column in () if continuous else range(columns):
        X[:, column] = np.digitize(X[:, column], _CUTS[column % len(_CUTS)])
    np.save(folder / "X.npy", X)
    np.save(folder / "y.npy", (risk > 0.5).astype(int))


def items(folder, _, size):
    """Write 47 skewed items that all follow one severity, as the CDR, FAQ, NPI-Q and GDS do."""
    random, n = np.random.default_rng(0), size + N_TEST
    severity, forms = random.normal(size=n), []
    for n_items, loading, cuts in _FORMS:
        shared = loading * severity + 0.5 * random.normal(size=n)
        latent = shared[:, None] + 0.6 * random.normal(size=(n, n_items))
        forms.append(np.digitize(latent / latent.std(), cuts))
    np.save(folder / "X.npy", np.hstack(forms).astype(float))
    np.save(folder / "y.npy", (severity + 0.5 * random.normal(size=n) > 0.4).astype(int))


def follow_up(folder, watch, size, columns, competing):
    """Write ``table``'s columns, with the days to an event, to dropout or to a competing event."""
    table(folder, watch, size, columns)
    X, random = pd.DataFrame(np.load(folder / "X.npy")).add_prefix("v"), np.random.default_rng(1)
    risk = 0.2 * ((X - X.mean()) / X.std()).iloc[:, :8].sum(axis=1)
    means = [np.full(len(X), 8), 8 / np.exp(risk), 20 / np.exp(risk / 2)][: 2 + competing]
    years = random.exponential(means)
    people = X.assign(time=np.ceil(365 * years.min(axis=0)), event=years.argmin(axis=0))
    people.assign(fold=(X.index >= N_TEST) * 1).to_csv(folder / "follow_up.csv", index=False)


def support(folder, _, size):
    """Copy the SUPPORT study's table, which is not distributed with rulekit."""
    (folder / "follow_up.csv").write_bytes(SUPPORT.read_bytes())


def load_follow_up(folder):
    """Hold out fold 0, and give gaps the median, since the peers take none."""
    people = pd.read_csv(folder / "follow_up.csv")
    is_test, y = people.pop("fold") == 0, people[["time", "event"]]
    X = people.drop(columns=y.columns).fillna(people[~is_test].median())
    return Table(X[~is_test], y[~is_test], X[is_test], y[is_test])


def cohort(folder, _, size, copies=1):
    """Write NACC with ``size`` people, and ADNI. Copying people is quicker than drawing more."""
    rulekit("demo-data", folder, "--people", size // copies)
    rows = (folder / NACC_FILE).read_bytes().partition(b"\n")[2]
    with (folder / NACC_FILE).open("ab") as file:
        for copy in range(1, copies):
            file.write(rows.replace(b"NACC", b"NAC%d" % copy))


def rules_and_people(folder, watch, size):
    """Write ``size`` rows as a CSV file, and rules learned on a few of them."""
    table(folder, watch, size, N_INFORMATIVE)
    X, y = load(folder)[:2]
    people = X.astype(int).assign(y=y)
    people.to_csv(folder / "people.csv", index=False)
    people[:1000].to_csv(folder / "few.csv", index=False)
    _save_rules(folder, "--data", folder / "few.csv", "--target", "y")


def built_in(folder, _, size):
    """The commands generate the built-in cohort themselves, but ``predict`` needs rules."""
    _save_rules(folder, "--people", size)


def _save_rules(folder, *options):
    rulekit("rules", "--method", "sirus", "--out", folder / "saved", *options)
    next(folder.glob("saved/*/sirus.json")).rename(folder / "rules.json")
