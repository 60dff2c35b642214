"""Print the accuracy and stability of SIRUS beside R's sirus, as Markdown.

    python benchmarks/rule_accuracy.py FOLDER

FOLDER holds reference.json, with R's rules and figures, and the tables that it names. Each table
has the outcome in ``y`` and the cross-validation fold in ``fold``.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import brier_score_loss, roc_auc_score

from rulekit.rules.matching import mean_dice, rule_key
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.sirus.classifier import SirusClassifier

N_TREES = 10_000  # as in R's run


def cross_validate(estimator, X, y, folds):
    """Return the mean AUC, the mean Brier score and the Dice index over the folds."""
    aucs, briers, keys = [], [], []
    for fold in np.unique(folds):
        held_out = folds == fold
        fitted = clone(estimator).fit(X[~held_out], y[~held_out])
        risks = fitted.predict_proba(X[held_out])[:, 1]
        aucs.append(roc_auc_score(y[held_out], risks))
        briers.append(brier_score_loss(y[held_out], risks))
        keys.append({rule_key(rule, fitted.bins_).conditions for rule in fitted.rules_})
    return np.mean(aucs), np.mean(briers), mean_dice(keys)


def shared_with_r(reference, X, y):
    """Count R's rules that cover the same rows as one of ours."""
    ours = {rule.covers(X).tobytes() for rule in SirusClassifier().fit(X, y).rules_}
    theirs = [
        Rule(tuple(Condition(*condition) for condition in rule["conditions"]), None)
        for rule in reference["rules"]
    ]
    return sum(rule.covers(X).tobytes() in ours for rule in theirs)


def measure(folder, reference):
    table = pd.read_csv(folder / reference["file"])
    y, folds = table.pop("y"), table.pop("fold")
    mean, logistic = (
        cross_validate(estimator, table, y, folds)
        for estimator in (
            SirusClassifier(n_trees=N_TREES, combine="mean"),
            SirusClassifier(n_trees=N_TREES),
        )
    )
    return {
        "R's rules found": shared_with_r(reference, table, y),
        "AUC, R": reference["cv"]["mean_auc"],
        "AUC, mean": mean[0],
        "AUC, logistic": logistic[0],
        "Brier, mean": mean[1],
        "Brier, logistic": logistic[1],
        "Dice, R": reference["cv"]["mean_pairwise_dice"],
        "Dice, SIRUS": logistic[2],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    references = json.loads((folder / "reference.json").read_text())["datasets"]
    results = pd.DataFrame(
        [measure(folder, reference) for reference in references.values()],
        index=[f"{name} ({table['n']} x {table['p']})" for name, table in references.items()],
        dtype=float,
    )
    results.loc["Mean"] = results.mean()
    print("| Table | " + " | ".join(results.columns) + " |")
    print("|---" * (len(results.columns) + 1) + "|")
    for name, (shared, *figures) in results.iterrows():
        print(f"| {name} | {shared:.3g} | " + " | ".join(f"{x:.3f}" for x in figures) + " |")


if __name__ == "__main__":
    main()
