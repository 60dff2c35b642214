import pytest

from rulekit.errors import InputError
from tests.cohort.adni.downloads import NAN, check, count, row

BOXES = ["CDMEMORY", "CDORIENT", "CDJUDGE", "CDCOMMUN", "CDHOME", "CDCARE"]
FAQ = "FAQFINAN FAQFORM FAQSHOP FAQGAME FAQBEVG FAQMEAL FAQEVENT FAQTV FAQREM FAQTRAVL"
ONE_POINT = (
    "TRAILS CUBE CLOCKCON CLOCKNO CLOCKHAN LION RHINO CAMEL DIGFOR DIGBACK REPEAT1 REPEAT2 ABSTRAN "
    "ABSMEAS DATE MONTH YEAR DAY PLACE CITY SERIAL1 SERIAL2 SERIAL3 SERIAL4 SERIAL5 "
    "DELW1 DELW2 DELW3 DELW4 DELW5"
)
PERFECT_MOCA = dict.fromkeys(ONE_POINT.split(), 1) | {"LETTERS": 1, "FFLUENCY": 11}


@pytest.mark.parametrize(
    ("cells", "diagnosis", "status"),
    [
        ({"DIAGNOSIS": 1}, "NC", "NC"),
        ({"DIAGNOSIS": 2, "DXMDUE": 2}, "MCI", "MCI"),
        ({"DIAGNOSIS": "Dementia", "DXDDUE": -4}, "AD", "dementia"),
        ({"DIAGNOSIS": 3, "DXDDUE": 1, "DXOTHDEM": 1}, "AD", "dementia"),
        ({"DIAGNOSIS": 3, "DXDDUE": 2}, "other", "dementia"),
        ({"DIAGNOSIS": 3, "DXDDUE": "Dementia due to other etiology"}, "other", "dementia"),
        ({"DXCURREN": 3, "DXAD": 1, "DXOTHDEM": 1}, "AD", "dementia"),
        ({"DXCURREN": 3, "DXAD": -4, "DXOTHDEM": 1}, "other", "dementia"),
        ({"DXCHANGE": "Reversion: Dementia to MCI"}, "MCI", "MCI"),
    ],
)
def test_dementia_is_ad_unless_its_cause_is_other(download, cells, diagnosis, status):
    visits = download(old_DXSUM=[row(1, "bl", **cells)]).visits
    assert visits.loc[0, ["diagnosis", "cognitive_status"]].tolist() == [diagnosis, status]


def test_every_dxchange_code(download):
    cohort = download(old_DXSUM=[row(code, "bl", DXCHANGE=code) for code in range(1, 10)])
    assert " ".join(cohort.visits["diagnosis"]) == "NC MCI AD MCI AD AD NC MCI NC"
    assert count(cohort, "diagnosis", "taken as AD") == 3


def test_cdr_sum_is_the_boxes_and_else_the_recorded_total(download):
    boxes = dict(zip(BOXES, [1, 0.5, 0.5, 0, 2, 3], strict=True))
    rows = [row(1, "sc", CDRSB=1, **boxes), row(2, "sc", CDSOB=4), row(3, "sc", CDMEMORY=1)]
    cohort = download(old_CDR=rows)
    check(cohort, CDRSUM=[7, 4, NAN], JUDGMENT=[0.5, NAN, NAN], HOMEHOBB=[2, NAN, NAN])
    assert count(cohort, "CDRSUM", "disagree with their items") == 1


def test_faq_total_adds_scores_and_is_prorated_like_naccs(download):
    items = dict(zip(FAQ.split(), [0, 1, 2, 3, 4, 5, 5, 4, 0, 0], strict=True))
    rows = [row(1, "bl", **items), row(2, "bl", **items | {"FAQREM": -1, "FAQTRAVL": -1})]
    check(download(FAQ=rows), FAQTOTAL=[12, 15], STOVE=[2, 2], SHOPPING=[1, 1], EVENTS=[3, 3])


def test_the_full_npi_stands_in_for_the_questionnaire_with_a_note(download):
    anxious = {"NPIE": 1, "NPIE8A": 4, "NPIE8B": 2, "NPIE8C": 5}
    cohort = download(
        NPIQ=[
            row(1, "bl", NPIE=1, NPIESEV=3),
            row(2, "bl", NPIE=0, NPIESEV=-4),
            row(3, "bl", NPIE=2, NPIA=0),
            row(4, "bl", NPIE=1),
        ],
        NPI=[row(1, "bl", **anxious), row(4, "bl", NPIE=0), row(5, "bl", **anxious)],
    )
    check(cohort, ANX=[1, 0, NAN, 1, 1], ANXSEV=[3, 0, NAN, NAN, 2])
    assert count(cohort, "NPI", "full NPI") == 1


def test_gds_total_is_missing_for_someone_unable(download):
    rows = [row(1, "sc", GDUNABL=-4, GDTOTAL=8), row(2, "sc", GDUNABL=1, GDTOTAL=0), row(3, "sc")]
    check(download(GDSCALE=rows), NACCGDS=[8, NAN, NAN], NOGDS=[0, 1, NAN])


def test_units_vary_by_row_and_height_is_carried_forward_only(download):
    cohort = download(
        VITALS=[
            row(1, "sc", VSWEIGHT=70, VSWTUNIT=2, VSHEIGHT=177.8, VSHTUNIT="centimeters"),
            row(1, "m12", VSWEIGHT=150, VSWTUNIT=1, VSHEIGHT=-1, VSHTUNIT=1),
            row(2, "sc", VSWEIGHT=150, VSWTUNIT=-4, VSHEIGHT=170, VSHTUNIT=1),
            row(2, "m12", VSWEIGHT=140, VSWTUNIT="pounds", VSHEIGHT=60, VSHTUNIT=1),
        ]
    )
    check(cohort, WEIGHT=[154.3, 150, NAN, 140], HEIGHT=[70, 70, NAN, 60])
    check(cohort, NACCBMI=[22.1, 21.5, NAN, 27.3])
    assert count(cohort, "WEIGHT", "could not be worked out") == 1
    assert count(cohort, "HEIGHT", "outside the codebook") == 1


@pytest.mark.parametrize(
    ("changes", "raw", "adjusted"),
    [
        ({}, 30, 30),
        ({"LETTERS": 2, "FFLUENCY": 10}, 28, 29),
        ({"DELW1": 2, "DELW2": "Correct with Mult. Choice Cue", "CUBE": "Incorrect"}, 27, 28),
        *(
            ({f"SERIAL{i + 1}": 0 for i in range(wrong)}, raw, min(raw + 1, 30))
            for wrong, raw in [(1, 30), (2, 29), (3, 29), (4, 28), (5, 27)]
        ),
        ({"LION": -1}, NAN, NAN),
        ({"LETTERS": ""}, NAN, NAN),
    ],
)
def test_moca_is_scored_from_its_items(download, changes, raw, adjusted):
    cohort = download(
        MOCA=[row(rid, "bl", **PERFECT_MOCA | changes) for rid in (1, 2, 3)],
        PTDEMOG=[row(1, "sc", PTEDUCAT=12), row(2, "sc", PTEDUCAT=13)],
    )
    check(cohort, MOCATOTS=[raw] * 3, NACCMOCA=[adjusted, raw, NAN])


def test_ravlt_summaries(download):
    def trials(rid, *words):
        names = [*(f"AVTOT{i}" for i in range(1, 6)), "AVDEL30MIN"]
        return row(rid, "bl", **dict(zip(names, words, strict=True)))

    check(
        download(NEUROBAT=[trials(1, 4, 6, 7, 9, 8, 2), trials(2, 1, 2, 1, 0, 0, 4)]),
        RAVLT_immediate=[34, 4],
        RAVLT_learning=[4, -1],
        RAVLT_forgetting=[6, -4],
        RAVLT_perc_forgetting=[75, NAN],
    )


def test_ever_or_never_is_not_passed_off_as_naccs_three_levels(download):
    cohort = download(
        MODHACH=[row(1, "sc", HMHYPERT=1, HMSTROKE=0), row(2, "sc", HMHYPERT=0, HMSTROKE=2)],
        MEDHIST=[row(1, "sc", MH14ALCH=1, MH16SMOK=0), row(2, "sc", MH16SMOK=1, MH16BSMOK=20)],
    )
    assert not {"HYPERTEN", "CBSTROKE", "ALCOHOL"} & cohort.codebook.keys()
    check(cohort, HMHYPERT=[1, 0], HMSTROKE=[0, 1], MH14ALCH=[1, NAN], SMOKYRS=[0, 20])
    assert count(cohort, "MEDHIST", "smoking") == 2


def test_faq_items_that_were_already_scored_are_refused(download):
    mild = dict.fromkeys(FAQ.split(), 0) | {"FAQFINAN": 3, "FAQFORM": 2}
    check(download(FAQ=[row(rid, "bl", FAQTOTAL=2, **mild) for rid in range(5)]), BILLS=[1] * 5)
    with pytest.raises(InputError, match="scores from 0 to 3"):
        download(FAQ=[row(rid, "bl", FAQTOTAL=5, **mild) for rid in range(5)])
