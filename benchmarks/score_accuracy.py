"""Print the score card's cross-validated accuracy beside a ridge regression's, as Markdown.

    python benchmarks/score_accuracy.py FOLDER

FOLDER holds sirus/, whose tables have ``y`` and ``fold``, and survival/, whose tables have
``time``, ``event`` and ``fold``. The regression takes every predictor, standardised, with medians
for gaps and a penalty of half the squared norm.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from rulekit.evaluate.survival.discrimination import concordance
from rulekit.rules.matching import mean_dice
from rulekit.rules.score.classifier import RuleScoreClassifier
from rulekit.rules.score.regression import fit_fine_gray, fit_logistic
from rulekit.rules.score.survival import RuleScoreSurvival

FOR_VALIDATION_ONLY = {"breast_older_ext", "threecity"}


def two_class_figures(folder):
    """Return a row per table, with the mean AUC over its folds."""

    def fit(X, standardised, y):
        return RuleScoreClassifier().fit(X, y["y"]), fit_logistic(standardised, y["y"], ridge=1)

    return _figures(folder, ["y"], fit, lambda y, scores: roc_auc_score(y["y"], scores))


def survival_figures(folder):
    """Return a row per table, with the mean concordance over its folds."""

    def fit(X, standardised, y):
        regression = fit_fine_gray(standardised, y["time"], y["event"], ridge=1)
        return RuleScoreSurvival().fit(X, y), regression

    def measure(y, scores):
        return concordance(y["time"].to_numpy(), y["event"].to_numpy(), scores).value

    return _figures(folder, ["time", "event"], fit, measure)


def _figures(folder, outcome, fit, measure):
    rows = {}
    for path in sorted(folder.glob("*.csv")):
        if path.stem in FOR_VALIDATION_ONLY:
            continue
        table = pd.read_csv(path)
        X, y = table.drop(columns=[*outcome, "fold"]), table[outcome]
        figures, variables = [], []
        for fold in table["fold"].unique():
            test = table["fold"] == fold
            filled = X.fillna(X[~test].median())
            standardised = filled / filled[~test].std().replace(0, 1)
            card, regression = fit(X[~test], standardised[~test], y[~test])
            linear = standardised[test].to_numpy() @ regression.coefficients
            figures.append(
                [measure(y[test], each) for each in (card.model_.points(X[test]), linear)]
            )
            variables.append(card.model_.variables)
        name = f"{path.stem} ({len(X):,} x {X.shape[1]})"
        rows[name] = [
            *np.mean(figures, 0),
            np.mean(list(map(len, variables))),
            mean_dice(variables),
        ]
    return pd.DataFrame(rows, index=["Card", "Regression", "Variables", "Dice"]).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for title, figures in (
        ("AUC", two_class_figures(folder / "sirus")),
        ("Concordance", survival_figures(folder / "survival")),
    ):
        figures.loc["Mean"] = figures.mean()
        print(f"| {title} | {' | '.join(figures.columns)} |\n" + "|---" * 5 + "|")
        for name, (card, regression, variables, dice) in figures.iterrows():
            print(f"| {name} | {card:.3f} | {regression:.3f} | {variables:.1f} | {dice:.2f} |")
        print()


if __name__ == "__main__":
    main()
