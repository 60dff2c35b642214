from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from rulekit._caching import cached_property


def test_two_instances_compute_at_once_and_each_only_once():
    both = Barrier(2, timeout=30)

    class Slow:
        @cached_property
        def place(self):
            return both.wait()

    pair = [Slow(), Slow()]
    with ThreadPoolExecutor(2) as pool:
        places = list(pool.map(lambda slow: slow.place, pair))
    assert sorted(places) == [0, 1]
    assert [slow.place for slow in pair] == places
