"""Every public name is documented, and its example runs."""

import doctest
import sys

import pytest

import rulekit


@pytest.mark.parametrize("name", rulekit.__all__)
def test_a_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(rulekit, name)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(
        public, name, globs={"rulekit": rulekit, **vars(sys.modules[public.__module__])}
    ):
        runner.run(example)
    assert runner.tries > 0
    assert runner.failures == 0
