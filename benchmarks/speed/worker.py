"""One call in a process of its own. This runs in every environment, so it imports no package."""

import json
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from time import perf_counter


class Stopwatch:
    """Times a ``with`` block. A long peer does only ``fraction`` of its slowest work."""

    def __init__(self, fraction=1.0):
        self.fraction = fraction
        self.seconds = 0.0

    def __enter__(self):
        self._start = perf_counter()

    def __exit__(self, *_):
        self.seconds += perf_counter() - self._start

    def quickest(self, work, repeats=3):
        """Time the quickest of a few calls, of which the first may compile. Return its result."""
        times = []
        for _ in range(repeats):
            start = perf_counter()
            result = work()
            times.append(perf_counter() - start)
        self.seconds += min(times)
        return result

    def part_of(self, count):
        return round(count * self.fraction)

    @contextmanager
    def scaled_up(self):
        """Within the timed block, add the time of the work that this inner block leaves undone."""
        start = perf_counter()
        yield
        self.seconds += (perf_counter() - start) * (1 / self.fraction - 1)


def main(function, folder, options, fraction, reply):
    module, name = function.split(".")
    watch = Stopwatch(fraction)
    answer = getattr(import_module(f"{__package__}.{module}"), name)(Path(folder), watch, **options)
    Path(reply).write_text(json.dumps({"seconds": watch.seconds, "answer": answer or {}}))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
