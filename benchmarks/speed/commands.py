"""rulekit from the command line, timed from the start of the process to its end."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

NACC_FILE = "investigator_nacc_synthetic.csv"


def rulekit(*arguments, **how):
    program = Path(sys.executable).with_name("rulekit")
    return subprocess.run([program, *map(str, arguments)], check=True, **how)


def command(folder, watch, line, cold=False):
    """Run ``line`` in the input's folder. A cold start has no compiled kernels."""
    with TemporaryDirectory() as empty, watch:
        variables = os.environ | {"NUMBA_CACHE_DIR": empty} if cold else None
        rulekit(*line.split(), cwd=folder, env=variables)


def study(folder, watch):
    line = f"run --recipe alatrany --horizon 0 --external none --data {NACC_FILE} --out study"
    command(folder, watch, line)
    result = json.loads(next(folder.glob("study/*.json")).read_text())
    accuracies = {
        found["task"]["subset"]: score["accuracy"]
        for found in result["tasks"]
        for score in found["scores"]
        if (score["model"], score["features"]) == ("rf", "all")
    }
    return {"accuracies": accuracies, "accuracy": sum(accuracies.values()) / len(accuracies)}
