import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rulekit.errors import InputError
from rulekit.report.save import save

OLD = {"run.json": "old", "run/car.json": "old", "run/score.json": "old", "private/run.csv": "P1"}
NEW = {"run.json": "new", "run/car.json": "new", "private/run.csv": "P2"}


def contents(folder):
    files = [path for path in folder.rglob("[!.]*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.mark.parametrize(
    ("trouble", "raised"),
    [(OSError(28, "Disk full"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
@pytest.mark.parametrize(
    ("action", "failing"), [("write_bytes", 2), *(("replace", n) for n in range(1, 9))]
)
def test_a_save_that_fails_at_any_point_leaves_the_earlier_result_whole(
    tmp_path, monkeypatch, trouble, raised, action, failing
):
    save(tmp_path, "run", OLD)
    real, calls = getattr(Path, action), []

    def fail_once(path, argument):
        calls.append(path)
        if len(calls) == failing:
            raise trouble
        return real(path, argument)

    monkeypatch.setattr(Path, action, fail_once)
    with pytest.raises(raised):
        save(tmp_path, "run", NEW)
    assert contents(tmp_path) == OLD
    assert not (tmp_path / "earlier").exists()


def test_a_different_result_moves_aside_and_the_users_own_files_stay(tmp_path, caplog):
    save(tmp_path, "run", OLD)
    (tmp_path / "run" / "notes.txt").write_text("mine")
    save(tmp_path, "run", NEW)
    assert contents(tmp_path) == NEW | {
        "run/notes.txt": "mine",
        "earlier/run-1/run.json": "old",
        "earlier/run-1/run/car.json": "old",
        "earlier/run-1/run/score.json": "old",
        "private/earlier/run-1/run.csv": "P1",
    }
    assert str(tmp_path / "earlier" / "run-1") in caplog.text


def test_the_same_result_again_moves_nothing_unless_a_file_was_edited(tmp_path):
    save(tmp_path, "run", OLD)
    (tmp_path / "run/car.json").unlink()
    save(tmp_path, "run", OLD)
    assert contents(tmp_path) == OLD
    (tmp_path / "run/car.json").write_text("edited")
    save(tmp_path, "run", OLD)
    assert contents(tmp_path)["earlier/run-1/run/car.json"] == "edited"


def test_a_result_of_the_first_release_moves_aside_whole(tmp_path):
    (tmp_path / "run").mkdir()
    for path, text in {"run.json": "old", "run/a.csv": "old", "run/.files": "run/a.csv"}.items():
        (tmp_path / path).write_text(text)
    save(tmp_path, "run", {"run.json": "new"})
    assert set(contents(tmp_path)) == {
        "run.json",
        "earlier/run-1/run.json",
        "earlier/run-1/run/a.csv",
    }


def test_saves_at_once_each_stay_whole(tmp_path):
    results = [{"run.json": str(n), **{f"run/{k}": str(n) for k in range(9)}} for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda files: save(tmp_path, "run", files), results))
    kept = [contents(folder) for folder in (tmp_path / "earlier").iterdir()]
    kept.append({k: v for k, v in contents(tmp_path).items() if not k.startswith("earlier")})
    assert sorted(kept, key=lambda files: files["run.json"]) == results


def test_a_users_own_gitignore_is_kept_and_the_private_folder_is_still_ignored(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/.gitignore").write_text("*.log\n")
    save(tmp_path, "run", OLD)
    assert (tmp_path / "private/.gitignore").read_text() == "*.log\n"
    assert (tmp_path / ".gitignore").read_text() == "/private/\n"


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_save_leaves_nothing_private_outside_and_the_next_clears_up(tmp_path):
    killed = f"""
import os, pathlib, signal
from rulekit.report.save import save
pathlib.Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
save(pathlib.Path({str(tmp_path)!r}), "run", {OLD!r})
"""
    assert subprocess.run([sys.executable, "-c", killed]).returncode == -signal.SIGKILL
    left = [path for path, text in contents(tmp_path).items() if text == "P1"]
    assert [path.split("/")[0] for path in left] == ["private"]
    save(tmp_path, "other", {"other.json": ""})
    assert contents(tmp_path) == {"other.json": ""}
