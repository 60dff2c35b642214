"""The manual's examples run, its links lead somewhere, and it names every setting."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import rulekit
from rulekit.cohort.synthetic.demo import write_demo_data
from rulekit.commands.app import app
from rulekit.study.settings import Settings, SettingsGroup

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDE = ROOT / "docs" / "guide"
CLINIC = """\
Patient,Centre,Seen,Dx,Died,School,Gender,Kg,Mood,Referrer
a,north,2020-01-31,CN,,12,F,61,fine,GP
a,north,2021-02-15,aMCI,,12,F,60,low,GP
b,south,2020-03-20,AD,2022-05-14,16,M,-99,bad,self
"""


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def readers_own_work():
    """Make the names and files that an example may take for granted."""
    write_demo_data("own", people=600)
    shutil.copy("own/investigator_nacc_synthetic.csv", "investigator_nacc74.csv")
    cohort = rulekit.read_cohort("investigator_nacc74.csv")
    task = cohort.task(predictors=["faq", "MEMORY"])
    result = rulekit.find_rules(rulekit.load_settings(methods="sirus", resamples=2), cohort)
    rulekit.save_result(result, "own")
    shutil.copy("own/synthetic-rules-nc_ad/sirus.json", "rules.json")
    X, y = task.X, task.y
    Path("clinic.csv").write_text(CLINIC)
    X.assign(Class=y).to_excel("csf.xlsx", index=False)
    model = rulekit.make_classifier("rf").fit(X, y)
    rules = rulekit.SirusClassifier().fit(X, y).rules_
    return {"cohort": cohort, "task": cohort.task(), "X": X, "y": y, "model": model, "rules": rules}


@pytest.fixture(scope="module")
def granted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return folder, readers_own_work()


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.parent == GUIDE or "python" in dict(blocks(page))],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_examples_run(page, granted, tmp_path, monkeypatch):
    folder, names = granted
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    namespace = {"rulekit": rulekit, **names}
    # The guide is followed in order. A reference page may show a file after its use.
    files_first = sorted(blocks(page), key=lambda block: block[0] != "toml")
    for language, text in blocks(page) if page.parent == GUIDE else files_first:
        if named := re.match(r"# (\w+\.toml)\n", text):
            Path(named[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, namespace)
        elif language == "sh" and page.parent == GUIDE:
            for line in text.splitlines():
                result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
                assert result.exit_code == 0, result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_is_explained():
    def names(section):
        for name, field in section.model_fields.items():
            if isinstance(field.default, SettingsGroup):
                yield from names(type(field.default))
            else:
                yield field.alias or name

    text = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in names(Settings) if not re.search(rf"[`.]{name}\b", text)] == []


def test_the_site_builds_and_documents_every_public_name(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    api = (tmp_path / "api.html").read_text(encoding="utf-8")
    assert [name for name in rulekit.__all__ if f'id="rulekit.{name}"' not in api] == []
