"""Seeded inputs. Each is written once, into a folder that every contender is then given."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.speed.commands import NACC_FILE, rulekit

N_INFORMATIVE = 24
N_TEST = 10_000
_CUTS = [[0.8], [0.4, 1.2], [0.2, 0.9, 1.5], [0, 0.6, 1.2, 1.8]] * 2
_CUTS[-1] = np.linspace(-1.6, 1.6, 8)


class Table(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray

    def accuracy(self, model):
        return float(np.mean(model.predict(self.X_test) == self.y_test))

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
