"""Decomposition against SHAP, for the graph network of the population-graph recipe.

    python benchmarks/decomposition.py [ADNI_PATH]

Tekkesinoglu and Pudas (2024) report correlations over 0.9, in a twentieth of SHAP's time.
"""

import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

from threadpoolctl import threadpool_limits

from rulekit.explain.decomposition import correlation, decompose
from rulekit.explain.shapley import shap_values
from rulekit.study.config import load_settings
from rulekit.study.fitted import held_out_analysis, make_task
from rulekit.study.inputs import development_cohort

REPEATS = 3


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    """Return the shortest wall time of a few runs, and the result."""
    times = []
    for _ in range(REPEATS):
        start = perf_counter()
        result = work(*arguments, **options)
        times.append(perf_counter() - start)
    return min(times), result


def main(data: str | None) -> None:
    settings = load_settings(recipe="population-graph", data=data)
    cohort = development_cohort(settings)
    analysis = held_out_analysis(make_task(cohort, settings), settings, None)
    columns = list(analysis.selection.summary.selected)
    model, background = analysis.classifier("gcn", columns), analysis.train.X[columns]
    test = analysis.test.X[columns]
    print(f"{'Synthetic ' * cohort.synthetic}{cohort.name}, {len(columns)} variables, one core")
    print(f"{'People':>6} {'SHAP budget':>12} {'Decomposition':>14} {'SHAP':>9} {'Ratio':>6}  r")
    for people, budget in ((test[:1], 1000), (test, 1000), (test[:100], 10_000)):
        ours, decomposed = timed(decompose, model, people)
        theirs, shap = timed(shap_values, model, people, background, budget=budget)
        agreement = correlation(decomposed.by_variable, shap)
        by_class = ", ".join(f"{label} {r:.2f}" for label, r in agreement.items())
        times = f"{ours:12.3f} s {theirs:7.3f} s {theirs / ours:6.1f}"
        print(f"{len(people):6} {budget:12} {times}  {by_class}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1] if len(sys.argv) > 1 else None)
