import joblib
import pytest

import rulekit
from rulekit.report.json import json_text
from tests.study.test_promises import settings

distributed = pytest.importorskip("distributed")


def test_a_dask_cluster_gives_identical_results(nacc):
    chosen = settings(jobs=2, cv=2, subset="nc_mci")
    local = json_text(rulekit.find_rules(chosen, nacc))
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster),
        distributed.get_task_stream() as stream,
        joblib.parallel_config(backend="dask"),
    ):
        remote = json_text(rulekit.find_rules(chosen, nacc))
    assert any("_fit_fold" in str(task["key"]) for task in stream.data)
    assert remote == local
