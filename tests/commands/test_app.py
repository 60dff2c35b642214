import json
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import rulekit
from rulekit.commands.app import app
from rulekit.commands.run import plain_messages

ROOT = Path(__file__).parents[2]
WRITTEN = """
[[rule]]
label = "AD"
conditions = [{ variable = "CDRGLOB", op = ">=", value = 1 }]
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert CliRunner().invoke(app, ["demo-data", str(folder), "--people", "800"]).exit_code == 0
    return folder


@pytest.fixture
def rulekit_command(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    places = {"NACC": str(demo / "investigator_nacc_synthetic.csv"), "ADNI": str(demo / "adni")}
    Path("rulekit.toml").write_text(
        "jobs = 1\nsmall_sample = 0\nrepeats = 1\nresamples = 2\nexplained_people = 50\n"
    )

    def invoke(line):
        words = [places.get(word, word) for word in line.split()]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    return invoke


def answer(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / "cli.py", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "validate" in run.stdout
    assert not re.search(r"\| +(numpy|pandas|sklearn|numba|pydantic)$", run.stderr, re.MULTILINE)


def test_json_is_what_was_saved(rulekit_command):
    result = rulekit_command("select --data NACC --json")
    assert result.stdout == Path("reports/synthetic-select-nc_ad.json").read_text(encoding="utf-8")
    document = answer(result)
    assert document["synthetic"] is True
    assert "MEMORY" in document["selected"]
    assert document["dropped"]["HANDED"]


def test_train_scores_four_models_on_two_sets_of_features(rulekit_command):
    scores = answer(rulekit_command("train --data NACC --subset nc_mci --json"))["scores"]
    assert [(score["model"], score["features"]) for score in scores] == [
        (model, features)
        for features in ("all", "selected")
        for model in ("rf", "svm", "knn", "nb")
    ]
    for score in scores:
        (right_nc, _), (_, right_mci) = score["confusion"]
        assert score["accuracy"] == pytest.approx((right_nc + right_mci) / score["n"])


def test_validate_freezes_the_rules_that_rules_prints(rulekit_command):
    found = answer(rulekit_command("rules --data NACC --json"))
    validated = answer(rulekit_command("validate --data NACC --adni ADNI --model nb --json"))
    keys = ("method", "conditions", "label", "train", "test")
    assert [[rule[key] for key in keys] for rule in found["rules"]] == [
        [rule[key] for key in keys] for rule in validated["rules"]
    ]
    assert set(found["agreement"]["features"]) == {"car", "sirus", "shap", "lime"}
    assert validated["scores"][0]["n"] == sum(validated["validation"]["task"]["counts"].values())

    saved = "reports/synthetic-rules-nc_ad/sirus.json"
    again = answer(rulekit_command(f"validate --rules {saved} --adni ADNI --json"))
    assert again["rules"][0]["verdict"] == "replicated"
    assert [(rule["external"], rule["verdict"]) for rule in again["rules"]] == [
        (rule["external"], rule["verdict"])
        for rule in validated["rules"]
        if rule["method"] == "sirus"
    ]


def test_command_api_and_reloaded_model_predict_alike(rulekit_command, demo):
    rulekit_command("rules --data NACC --method score")
    summary = answer(
        rulekit_command("predict reports/synthetic-rules-nc_ad/score.json --data NACC --json")
    )
    (file,) = Path("reports/private").glob("*.csv")
    written = pd.read_csv(file, index_col="person")
    cohort = rulekit.read_cohort(demo / "investigator_nacc_synthetic.csv")
    fitted = rulekit.find_rules(
        rulekit.load_settings(methods="score", resamples=2, small_sample=0), cohort
    )
    model, X = fitted.tasks[0].methods[0].model, cohort.task().X
    given = ~model.withheld(X)
    assert list(written.loc[X.index[given], "risk_AD"]) == list(model.predict_proba(X)[given, 0])
    assert summary["n"] == len(written) == 800


def test_predict_needs_no_diagnosis_withholds_a_blank_and_names_what_is_absent(rulekit_command):
    rulekit_command("rules --data NACC --method sirus")
    saved = "reports/synthetic-rules-nc_ad/sirus.json"
    names = rulekit.load_rules(saved).model.variables
    table = pd.DataFrame([dict.fromkeys(names, 0), {}]).assign(NACCID=["NACC000001", "NACC000002"])
    table.to_csv("new.csv", index=False)
    summary = answer(rulekit_command(f"predict {saved} --data new.csv --json"))
    assert (summary["calls"], summary["withheld"]) == ({"AD": 0, "NC": 1}, 1)
    table.drop(columns="MEMORY").to_csv("new.csv", index=False)
    refused = rulekit_command(f"predict {saved} --data new.csv")
    assert refused.exit_code == 2
    assert "does not hold MEMORY" in refused.stderr


def test_rules_written_by_hand_are_measured_the_same_way(rulekit_command, demo):
    Path("literature.toml").write_text(WRITTEN)
    line = "validate --data NACC --adni ADNI --rules literature.toml --json"
    (rule,) = answer(rulekit_command(line))["rules"]
    first = rulekit.read_cohort(demo / "adni").visits.drop_duplicates("person")
    covered = first[first["diagnosis"].isin(["NC", "AD"]) & (first["CDRGLOB"] >= 1)]
    assert rule["external"]["covered"] == len(covered)
    assert rule["verdict"] == "replicated"


def test_explain_adds_up_and_no_identifier_leaves_the_private_folder(rulekit_command, demo):
    people = rulekit.read_cohort(demo / "investigator_nacc_synthetic.csv").task().y.index
    found = answer(rulekit_command(f"explain --data NACC --person {people[0]} --json"))
    pushes = sum(row["shap"] for row in found["contributions"])
    assert found["base"] + pushes == pytest.approx(found["risks"][found["prediction"]])
    shown = rulekit_command("run --data NACC --adni ADNI --subset nc_ad --horizon 0").stdout
    public = [p for p in Path("reports").rglob("*") if p.is_file() and "private" not in p.parts]
    assert len(public) > 5
    for text in (shown.encode(), *(bytes(path) + path.read_bytes() for path in public)):
        assert not re.search(rb"NACC\d{6}|\d{3}_S_\d{4}", text)
    assert Path("reports/private/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize(
    "line",
    [
        "select --data NACC --cv 2",
        "train --data NACC --subset nc_mci --horizon 2 --model nb",
        "rules --data NACC --subset mci_progression --method all",
        "validate --data NACC --adni ADNI --subset nc_mci_ad --model nb",
        "run --data NACC --subset nc_mci --method car",
        "inspect --data ADNI",
    ],
)
def test_tables_say_that_synthetic_data_are_synthetic(rulekit_command, line):
    result = rulekit_command(line)
    assert result.exit_code == 0, result.output
    assert result.stdout.startswith("Synthetic data")
    assert not re.search(r"\b(nan|None)\b", result.stdout)


def test_odd_column_names_stay_text(rulekit_command):
    values = pd.Series(range(200))
    table = {"=1+1": values % 17, "[red]x": values % 13, "y": values % 17 + values % 13 > 14}
    pd.DataFrame(table).to_csv("odd.csv", index=False)
    assert "[red]x is" in rulekit_command("rules --data odd.csv --target y").stdout
    variables = pd.read_csv("reports/rules-odd/selection.csv")["variable"]
    assert sorted(variables) == ["'=1+1", "[red]x"]


def test_a_starter_map_reads_back(rulekit_command):
    Path("clinic.csv").write_text(
        "patient,score,group\n" + "".join(f"P{i},{i % 7},{'ab'[i % 2]}\n" for i in range(40))
    )
    assert rulekit_command("inspect --data clinic.csv --write-map clinic.toml").exit_code == 0
    assert (
        answer(rulekit_command("inspect --data clinic.csv --map clinic.toml --json"))["people"]
        == 40
    )
    assert rulekit_command("inspect --data clinic.csv --write-map clinic.toml").exit_code == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("select --data absent.csv", "absent.csv"),
        ("select --data one_class.csv --target outcom", "Did you mean 'outcome'"),
        ("select --data one_class.csv --target outcome", "one class"),
        ("select --data few.csv --target outcome", "Too few people"),
        ("select --data few.csv", "--target"),
        ("select --subset nc_dementia", "Unknown subset"),
        ("select --target y", "--data"),
        ("select --data NACC --with NACCIDEM", "cannot be a predictor"),
        ("select --out few.csv", "not a writable folder"),
        ("select --config absent.toml", "absent.toml"),
        ("select --with CDRSUM --without CDRSUM --people 300", "--with asks for CDRSUM"),
        ("select --people 300 --where age>200", "Nobody in NACC meets"),
        ("validate --recalibrate", "--rules"),
        ("train --model forest", "Unknown model"),
        ("train --cv 1", "cv cannot be 1"),
        ("rules --method apriori", "Unknown method"),
        ("validate --data few.csv --target outcome", "with --external"),
        ("explain --data NACC --person nobody", "matches nobody"),
        ("predict few.csv", "few.csv"),
        ("demo-data here --layout newest", "layout"),
    ],
)
def test_bad_input_gets_one_message_and_saves_nothing(rulekit_command, line, cause):
    Path("few.csv").write_text("x,outcome\n1,a\n2,b\n3,a\n4,b\n")
    Path("one_class.csv").write_text("x,outcome\n" + "".join(f"{i % 9},a\n" for i in range(99)))
    result = rulekit_command(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count("Error:") == 1
    assert cause in result.stderr
    assert not Path("reports").exists()


def test_a_second_command_says_where_the_first_ones_result_went(rulekit_command):
    first = rulekit_command("select --data NACC --json")
    second = rulekit_command("select --data NACC --without cdr")
    shelf = Path("reports/earlier/synthetic-select-nc_ad-1")
    assert str(shelf) in second.stderr
    assert (shelf / "synthetic-select-nc_ad.json").read_text(encoding="utf-8") == first.stdout
    assert "earlier" not in rulekit_command("select --data NACC --without cdr").stderr


def test_a_warning_is_one_plain_line_that_names_an_option(capsys):
    with plain_messages():
        warnings.warn("Few\x1b[31m rules. Try `dementia='any'` or `sirus.n_trees`.", stacklevel=1)
    assert (
        capsys.readouterr().err == "Note: Few[31m rules. Try --dementia any or `sirus.n_trees`.\n"
    )


def test_warming_up_compiles_just_what_the_cross_check_then_calls():
    script = """
import rulekit
from rulekit.commands.warm_up import warm_up
from rulekit.explain import local, treeshap
from rulekit.forest import grower

kernels = grower._grow, treeshap._integrate, local._packed
warm_up()
before = [kernel.signatures for kernel in kernels]
rulekit.find_rules(rulekit.load_settings(people=400, resamples=2, small_sample=0, jobs=1))
assert all(before) and before == [kernel.signatures for kernel in kernels]
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
