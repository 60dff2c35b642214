from rulekit.cohort.adni.column_keys import column_key
from rulekit.cohort.adni.crosswalk import links, mapped_variables, tables_to_download
from rulekit.cohort.adni.derivations import DERIVATIONS
from rulekit.cohort.adni.variables import known_codings
from rulekit.cohort.map_files import map_rows
from rulekit.cohort.nacc_codebook import nacc_codings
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
    for link in links():
        names = [link.table, f"old {link.table}", "TADPOLE_D1_D2" * (link.table == "ADNIMERGE")]
        header = {column_key(column) for name in names for column in HEADERS.get(name, [])}
        assert not link.table or {each.name for each in link.inputs} <= header | unlisted, link


def test_the_maps_agree_with_each_other():
    codings = {row["coding"] for row in map_rows("adni_codings")} | {"", "year", "month"}
    earlier = {"day", "elapsed"}
    for link in links():
        assert link.variable in known_codings() or link.variable.islower(), link
        assert link.derivation in DERIVATIONS or (not link.derivation and len(link.inputs) == 1)
        assert all(each.reading in codings or ".." in each.reading for each in link.inputs), link
        assert link.table or {each.name for each in link.inputs} <= earlier, link
        earlier.add(link.variable)
    assert known_codings().keys() - nacc_codings().keys() <= earlier


def test_a_coding_gives_only_values_that_the_codebook_allows():
    for link in links():
        if link.variable in known_codings() and not link.derivation:
            rows = [r for r in map_rows("adni_codings") if r["coding"] == link.inputs[0].reading]
            values = {float(row["value"]) for row in rows if row["value"]}
            assert values <= known_codings()[link.variable].variable.levels.keys(), link
