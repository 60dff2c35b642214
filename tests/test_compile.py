import runpy

import pytest
from numba import config

SOURCE = """
from rulekit._compile import kernel

@kernel(error_model="numpy")
def ratio(a, b):
    return a / b
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", "")
    (tmp_path / "home").touch()  # a file, so that not even root can make a folder in it
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    (tmp_path / "ratios.py").write_text(SOURCE)
    return tmp_path / "ratios.py"


def test_machine_code_is_kept_beside_the_source(script):
    assert runpy.run_path(str(script))["ratio"](1.0, 0.0) == float("inf")
    assert list(script.parent.glob("__pycache__/*.nbc"))


def test_a_kernel_runs_where_neither_the_install_nor_the_home_can_be_written(script):
    (script.parent / "__pycache__").touch()
    assert runpy.run_path(str(script))["ratio"](1.0, 4.0) == 0.25


def test_a_change_to_an_imported_kernel_reaches_its_cached_caller(script):
    caller = script.with_name("caller.py")
    caller.write_text(SOURCE.replace("def ratio", "def outer").replace("a / b", "ratio(a, b)"))
    for operator, expected in (("/", 2), ("*", 8)):
        script.write_text(SOURCE.replace("/", operator))
        imported = runpy.run_path(str(script), run_name="ratios")
        assert runpy.run_path(str(caller), imported)["outer"](4.0, 2.0) == expected
