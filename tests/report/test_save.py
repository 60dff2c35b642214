from pathlib import Path

import pytest

from rulekit.errors import InputError
from rulekit.report.save import save


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != ".files"]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.mark.parametrize(
    ("trouble", "raised"),
    [(OSError(28, "Disk full"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_save_that_stops_half_way_leaves_the_earlier_result_whole(
    tmp_path, monkeypatch, trouble, raised
):
    save(tmp_path, "run", {"run.json": "old", "run/rules.csv": "old"})
    write = Path.write_bytes

    def fail_on_second(path, content):
        if content == b"second":
            raise trouble
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fail_on_second)
    with pytest.raises(raised):
        save(tmp_path, "run", {"run.json": "first", "run/rules.csv": "second"})
    assert contents(tmp_path) == {"run.json": "old", "run/rules.csv": "old"}


def test_stale_results_go_and_the_users_own_files_stay(tmp_path):
    save(tmp_path, "run", {"run/car.json": "old", "run/score.json": "old", "private/run/a": ""})
    (tmp_path / "run" / "notes.txt").write_text("mine")
    save(tmp_path, "run", {"run/car.json": "new"})
    assert contents(tmp_path) == {
        "private/.gitignore": "*\n",
        "run/car.json": "new",
        "run/notes.txt": "mine",
    }
