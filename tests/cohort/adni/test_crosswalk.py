import pytest

from rulekit.cohort import derivations
from rulekit.cohort.crosswalk import column_key, crosswalk, mapped_variables, tables_to_download
from rulekit.cohort.vocabulary import vocabulary
from tests.cohort.adni.downloads import HEADERS


def test_mapped_variables_are_naccs_with_a_counterpart():
    assert {"MEMORY", "BILLS", "ANXSEV", "NACCAGE", "NACCNE4S"} <= mapped_variables()
    assert not {"COMPORT", "CDRLANG", "INDEPEND", "HYPERTEN", "ADAS13"} & mapped_variables()


def test_tables_to_download():
    wanted = ["MEMORY", "CDRSUM", "ANX", "NACCAGE", "NACCMOCA", "COMPORT", "Hippocampus"]
    assert tables_to_download(wanted) == {
        "CDR": ["MEMORY", "CDRSUM"],
        "NPIQ": ["ANX"],
        "NPI": ["ANX"],
        "PTDEMOG": ["NACCAGE", "NACCMOCA"],
        "MOCA": ["NACCMOCA"],
        "ADNIMERGE": ["Hippocampus"],
    }


def test_every_mapped_column_is_in_a_published_header():
    unlisted = {"TOTAL11", "TOTALMOD"}  # ADNI1's own ADAS table
    unlisted |= {f"{name}_UPENNBIOMK9_04_19_17" for name in ("ABETA", "TAU", "PTAU")}
    unlisted |= {"CENTILOIDS", "QC_FLAG"}  # of the PET table, which has 344 columns
    for link in crosswalk("adni").links:
        names = [link.table, f"old {link.table}", "TADPOLE_D1_D2" * (link.table == "ADNIMERGE")]
        header = {column_key(column) for name in names for column in HEADERS.get(name, [])}
        assert not link.table or {each.name for each in link.inputs} <= header | unlisted, link


@pytest.mark.parametrize("folder", ["nacc", "adni"])
def test_a_folders_files_agree_with_each_other(folder):
    walk = crosswalk(folder)
    readings = {row["coding"] for row in walk.rows("codings")} | {
        "",
        "year",
        "month",
        *walk.codings,
    }
    earlier = {"day", "elapsed"}
    for link in walk.links:
        assert link.variable in walk.codings or link.variable.islower(), link
        assert hasattr(derivations, link.derivation) or (
            not link.derivation and len(link.inputs) == 1
        )
        for each in link.inputs:
            assert each.reading in readings or ".." in each.reading or each.is_condition, link
            assert link.table or each.name in earlier, link
        earlier.add(link.variable)
    assert walk.codings.keys() - vocabulary().keys() <= earlier


@pytest.mark.parametrize("folder", ["nacc", "adni"])
def test_a_coding_gives_only_values_that_the_codebook_allows(folder):
    walk = crosswalk(folder)
    for link in walk.links:
        if link.variable in walk.codings and not link.derivation:
            coding = walk.codings[link.variable]
            rows = [row for row in walk.rows("codings") if row["coding"] == link.inputs[0].reading]
            for value in (float(row["value"]) for row in rows if row["value"]):
                levels = coding.variable.levels
                assert value in levels if levels else coding.low <= value <= coding.high, link
