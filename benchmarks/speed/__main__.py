"""Print rulekit's time and memory beside its peers', as Markdown tables."""

import argparse
import compileall
import os
import platform
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import psutil

from benchmarks.speed import rows
from benchmarks.speed.cases import GROUPS
from benchmarks.speed.harness import BENCHMARKS, Call, measure

PEER_SECONDS = 1800
FEWEST = 1000
COMPILE = [
    Call("commands.command", {"line": line}) for line in ("run --subset nc_ad --horizon 0", "score")
]
SELF_WARMING = {"boruta", "boruta-items", "card", "survival", "furia", "cold"}


class Benchmark:
    """One run. ``failures`` counts crashes, missing peers and answers that disagree."""

    def __init__(self, work, scale, full):
        self.work, self.scale, self.full = work, scale, full
        self.failures = 0
        self._folders = {}

    def group(self, name):
        start = time.perf_counter()
        print(f"\n### {name}\n\n{rows.header()}")
        for step in GROUPS[name]:
            self._step(step)
        notes = [f"- {step.title}: {step.note}\n" for step in GROUPS[name] if step.note]
        print("\n" + "".join(notes), end="")
        print(f"The group {name} took {time.perf_counter() - start:.0f} s.", file=sys.stderr)

    def _step(self, step):
        options, measured = step.options or {}, {}
        for given in step.inputs:
            size = max(FEWEST, round(given.size * self.scale)) if given.scalable else given.size
            folder = self._folder(given.writer, size)
            ours = measured[size, given.unit] = self._measure(Call(step.function, options), folder)
            row = rows.our_row(step, ours, given.judged, measured.get((size / 10, given.unit)))
            title = step.title if given is step.inputs[0] else ""
            print(rows.markdown(replace(row, step=title, input=f"{size:,} {given.unit}")))
            for peer in step.peers if given.judged or self.full else ():
                peer = replace(peer, fraction=1) if self.full else peer
                call = replace(peer.call, options={**options, **peer.call.options})
                theirs = self._measure(call, folder, peer.fraction, PEER_SECONDS)
                both_ran = not (ours.problem or theirs.problem)
                checks = [check(ours.answer, theirs.answer) for check in step.checks if both_ran]
                self.failures += sum(not passed for passed, _ in checks)
                print(rows.markdown(rows.peer_row(peer, theirs, ours, given.judged, checks)))

    def _measure(self, *how):
        measured = measure(*how)
        self.failures += bool(measured.problem) and not measured.is_slow
        return measured

    def _folder(self, writer, size):
        call = replace(writer, options={**writer.options, "size": size})
        if repr(call) not in self._folders:
            folder = self._folders[repr(call)] = Path(mkdtemp(dir=self.work))
            self._measure(call, folder)
        return self._folders[repr(call)]


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS, help="these groups")
    parser.add_argument("--scale", type=float, default=1, help="multiply every input's size")
    parser.add_argument("--full", action="store_true", help="run every peer whole, on every input")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    print(
        f"{os.cpu_count()} cores ({platform.machine()}), {psutil.virtual_memory().total / 1e9:.0f} "
        f"GB, Python {platform.python_version()}, inputs at scale {arguments.scale:g}."
    )
    compileall.compile_dir(BENCHMARKS.parent / "rulekit", quiet=1)  # as an installed copy is
    with TemporaryDirectory() as work:
        if not SELF_WARMING.issuperset(arguments.only):
            for call in COMPILE:
                measure(call, Path(work))
        benchmark = Benchmark(work, arguments.scale, arguments.full)
        for name in arguments.only:
            benchmark.group(name)
    if benchmark.failures:
        sys.exit(f"{benchmark.failures} measurements or checks failed.")


if __name__ == "__main__":
    main()
