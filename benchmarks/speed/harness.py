"""Run a call in a fresh process of the right environment, and measure it."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import psutil

BENCHMARKS = Path(__file__).parent.parent
SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Call:
    """A function of this package, as ``module.name``, and the requirements file that it needs."""

    function: str
    options: Mapping[str, object] = field(default_factory=dict)
    environment: str | None = None


@dataclass(frozen=True)
class Measurement:
    """With a ``problem`` there are no figures. Only running out of time ``is_slow``."""

    seconds: float = 0.0
    gigabytes: float = 0.0
    answer: dict = field(default_factory=dict)
    problem: str | None = None
    is_slow: bool = False


def measure(call, folder, fraction=1.0, limit=None):
    """Give ``call`` the input in ``folder``, and stop it after ``limit`` seconds."""
    python = interpreter(call.environment)
    if python is None:
        return Measurement(problem=f"requirements/{call.environment}.txt cannot be installed")
    reply, log = folder / "reply.json", folder / "log.txt"
    job = {"function": call.function, "options": call.options, "fraction": fraction}
    job |= {"folder": str(folder), "reply": str(reply)}
    with log.open("w") as output:
        command = [python, "-m", f"{__package__}.worker", json.dumps(job)]
        worker = psutil.Popen(command, cwd=BENCHMARKS.parent, stdout=output, stderr=output)
        status, peak, timed_out = _watch(worker, limit)
    if timed_out:
        return Measurement(problem=f"stopped after {limit} s", is_slow=True)
    if status:
        print(log.read_text()[-2000:], file=sys.stderr)
        return Measurement(problem=f"failed with status {status}")
    return Measurement(gigabytes=peak / 1e9, **json.loads(reply.read_text()))


@cache
def interpreter(environment):
    """Return an environment's Python, installing it if need be, or None if that fails."""
    if environment is None:
        return sys.executable
    requirements = BENCHMARKS / "requirements" / f"{environment}.txt"
    home = BENCHMARKS / ".venv" / environment
    python, installed = home / "bin" / "python", home / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        print(f"Installing {environment}", file=sys.stderr)
        create = [sys.executable, "-m", "venv", home]
        install = [python, "-m", "pip", "install", "--quiet", "--requirement", requirements]
        if any(subprocess.run(step, stdout=sys.stderr).returncode for step in (create, install)):
            return None
        installed.write_text(requirements.read_text())
    return python


def _watch(worker, limit):
    """Return the exit status, the peak bytes of all its processes, and whether time ran out."""
    ended, timed_out, samples = threading.Event(), threading.Event(), [0]

    def sample():
        while not ended.wait(SAMPLE_SECONDS):
            with suppress(psutil.Error):  # a process may end between being listed and being read
                family = [*worker.children(recursive=True), worker]
                samples.append(sum(member.memory_info().rss for member in family))
                if limit and len(samples) * SAMPLE_SECONDS > limit:
                    timed_out.set()
                    for member in family:
                        member.kill()

    threading.Thread(target=sample, daemon=True).start()
    _, status, usage = os.wait4(worker.pid, 0)
    ended.set()
    # Samples can miss a brief peak, which the system records exactly for the largest process.
    peak = max(*samples, usage.ru_maxrss * 1024)
    return os.waitstatus_to_exitcode(status), peak, timed_out.is_set()
