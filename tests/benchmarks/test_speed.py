import numpy as np
import pytest

from benchmarks.speed import answers, worker

RULES = [(1, ["v0=1", "v1=0"]), (0, ["v2=3"])]
VALUES = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize(
    ("check", "ours", "agreeing", "differing"),
    [
        (
            answers.identical,
            answers.rule_set(RULES),
            answers.rule_set([(0, ["v2=3"]), (1, ["v1=0", "v0=1"])]),
            answers.rule_set([(0, ["v0=1", "v1=0"]), (0, ["v2=3"])]),
        ),
        (
            answers.mostly_shared,
            answers.selection([0, 1, 2, 3], 4, rounds=9),
            answers.selection([0, 1, 2], 4, rounds=9),
            answers.selection([0, 1, 8, 9], 4, rounds=9),
        ),
        (answers.as_accurate, {"accuracy": 0.8}, {"accuracy": 0.802}, {"accuracy": 0.804}),
        (answers.as_discriminating, {"auc": 0.8}, {"auc": 0.802}, {"auc": 0.804}),
        (answers.same_coefficients, {"values": [1, 2]}, {"values": [1, 2]}, {"values": [1, 2.01]}),
        (
            answers.correlated,
            answers.attributions(VALUES, 0.8),
            answers.attributions(2 * VALUES, 0.8),
            answers.attributions(-VALUES, 0.8),
        ),
        (
            answers.alike_in_every_subset,
            {"accuracies": {"a": 0.9, "b": 0.8}},
            {"accuracies": {"a": 0.91, "b": 0.79}},
            {"accuracies": {"a": 0.93, "b": 0.77}},
        ),
    ],
)
def test_each_check_can_pass_and_fail(check, ours, agreeing, differing):
    assert check(ours, agreeing)[0]
    assert not check(ours, differing)[0]


def test_only_the_work_that_was_cut_short_is_scaled_up(monkeypatch):
    monkeypatch.setattr(worker, "perf_counter", iter([0, 3, 5, 6]).__next__)
    watch = worker.Stopwatch(fraction=0.25)
    with watch, watch.scaled_up():
        pass
    assert watch.seconds == 3 + 4 * 2 + 1
