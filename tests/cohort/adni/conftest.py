import pytest

from tests.cohort.adni.downloads import read, row, write


@pytest.fixture
def download(tmp_path):
    """Read a folder of these tables. ``old_CDR`` is CDR in the old layout.

    Unless a table gives diagnoses, each person is normal at a baseline with no date.
    """

    def build(**tables):
        if not any(word in name for name in tables for word in ("DXSUM", "MERGE", "TADPOLE")):
            people = sorted({each["RID"] for rows in tables.values() for each in rows})
            tables["DXSUM"] = [row(rid, "bl", DIAGNOSIS=1) for rid in people]
        for name, rows in tables.items():
            write(tmp_path / f"{name}.csv", name.replace("old_", "old "), rows)
        return read(tmp_path)

    return build
