import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.read import read_cohort
from rulekit.errors import InputError
from tests.tables.typed_files import assert_same, counts, shuffled


def noise(n, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n, 5)).round(2), columns=list("abcde"))
    return table.assign(Dx=random.choice(["AD", "CN"], n))


def items(n, width, steps, seed):
    """Items that all follow one severity, so that many people are at the floor."""
    random = np.random.default_rng(seed)
    severity = random.normal(-1, 2, (n, 1))
    scores = (severity + random.normal(0, 0.7, (n, width))).round().clip(0, steps - 1)
    table = pd.DataFrame(scores).add_prefix("q").assign(total=scores.sum(axis=1))
    return table.assign(Dx=severity[:, 0] + random.normal(size=n) > 0)


def three_visits(name, spelled=int):
    people = np.random.default_rng(1).choice(10**6, 100, replace=False).repeat(3)
    diagnoses = noise(100)["Dx"].to_numpy().repeat(3)
    return noise(300).assign(**{name: list(map(spelled, people))}, Dx=diagnoses)


@pytest.mark.parametrize("name", ["projid", "OASISID", "USUBJID", "idno", "PIN", "NHS number"])
def test_other_cohorts_identifiers_group_rows(name):
    cohort = read_cohort(three_visits(name), target="Dx")
    assert len(cohort.people) == 100
    assert list(cohort.codebook) == list("abcde")


@pytest.mark.parametrize("name", ["lipid", "fluid", "amyloid", "thyroid", "Chlorid", "carotid"])
def test_words_that_end_in_id_are_measurements(name):
    table = noise(300).assign(**{name: np.random.default_rng(2).integers(50, 150, 300)})
    assert name in read_cohort(table, target="Dx").codebook


@pytest.mark.parametrize("spelled", [int, "K{}".format])
def test_an_identifier_of_any_name_is_asked_for(spelled):
    table = three_visits("who", spelled)
    with pytest.raises(InputError, match=r"'who'.*`id`"):
        read_cohort(table, target="Dx")
    assert len(read_cohort(table, target="Dx", id="who").people) == 100
    assert len(read_cohort(table, target="Dx", map={"columns": {"who": {}}}).people) == 300
    assert len(read_cohort(table, target="Dx", unlabelled=True).people) == 300


@pytest.mark.parametrize("strength", [0, 1, 3, 30])
def test_whole_number_markers_are_no_identifiers(strength):
    random = np.random.default_rng(strength)
    ill = random.random(200) < 0.5
    markers = (random.normal(strength * ill[:, None], 1, (200, 60)) * np.arange(5, 65)).round()
    assert len(read_cohort(pd.DataFrame(markers).assign(Dx=ill), target="Dx").people) == 200


@pytest.mark.parametrize("pasted", [1, 40, 200])
def test_pasted_rows_are_kept_once_in_any_order(pasted):
    table = noise(200)
    twice = pd.concat([table, table.head(pasted)]).assign(index=np.arange(200 + pasted))
    cohort = read_cohort(twice, target="Dx")
    assert cohort.digest == read_cohort(table, target="Dx").digest
    assert sorted(cohort.people["row"]) == list(range(1, 201))
    assert counts(cohort, "copy another row") == {"rows": pasted}
    assert_same(read_cohort(shuffled(twice, 1), target="Dx"), cohort)
    assert len(read_cohort(twice, target="Dx", unlabelled=True).visits) == 200 + pasted


@pytest.mark.parametrize("n", [10, 20, 150, 2000])
@pytest.mark.parametrize(("width", "steps"), [(2, 2), (6, 4), (15, 2), (40, 4)])
def test_rows_of_items_may_repeat_by_chance(n, width, steps):
    for seed in range(3):
        assert len(read_cohort(items(n, width, steps, seed), target="Dx").visits) == n


def test_a_few_people_at_the_floor_of_every_item_are_all_kept():
    table = pd.DataFrame(np.repeat([0, 0, 0, 1, 2, 3], 20).reshape(6, 20)).assign(Dx=list("aaabbb"))
    assert len(read_cohort(table, target="Dx").visits) == 6


def test_a_table_of_items_pasted_whole_keeps_its_chance_repeats():
    table = items(400, 8, 4, 0)
    twice = read_cohort(pd.concat([table, table]), target="Dx")
    assert twice.digest == read_cohort(table, target="Dx").digest


def test_part_of_a_table_of_many_items_pasted_again_is_noticed():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200, 40)))
    assert len(read_cohort(pd.concat([table, table.head(30)]), target=0).visits) == 200
