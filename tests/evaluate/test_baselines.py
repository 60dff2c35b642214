import numpy as np
import pytest

from rulekit.evaluate.baselines import baseline_predictions
from tests.cohort.hand_made import cohort_of


def test_unchanged_calls_the_first_diagnosis_or_else_what_usually_followed_it():
    paths = [("NC", "NC"), ("NC", "AD"), ("MCI", "AD"), ("MCI", "AD"), ("MCI", "AD"), ("MCI", "NC")]
    task = cohort_of({str(i): {0: a, 4: b} for i, (a, b) in enumerate(paths)}).task("nc_ad", 4)
    predictions = baseline_predictions(task, task)
    assert predictions["unchanged"][:, 1].tolist() == [0, 0, 0.75, 0.75, 0.75, 0.75]
    assert predictions["majority"][:, 1] == pytest.approx([4 / 6] * 6)


def test_severity_alone_finds_a_clean_cut():
    sums = {f"{i:02}": total for i, total in enumerate([0] * 30 + [0.5, 1, 2, 4, 8, 16] * 5)}
    task = cohort_of({who: {0: "AD" if sums[who] else "NC"} for who in sums}, SUM=sums).task()
    calls = baseline_predictions(task, task)["severity"].argmax(axis=1)
    assert np.array_equal(calls, task.y == "AD")
