"""The download folder sets each trap that a real one does. Read by pandas, not by our reader."""

from rulekit.cohort.synthetic.adni import draw_adni


def test_baseline_is_split_over_two_visits(adni_table):
    for name in ("CDR", "MMSE", "GDSCALE"):
        assert set(adni_table(name).VISCODE2) & {"sc", "bl"} == {"sc"}
    for name in ("FAQ", "NPIQ", "NPI", "MOCA"):
        assert set(adni_table(name).VISCODE2) & {"sc", "bl"} == {"bl"}


def test_faq_is_stored_in_six_codes(adni_table):
    faq = adni_table("FAQ").query("FAQTOTAL >= 0")
    items = faq.loc[:, "FAQFINAN":"FAQTRAVL"]
    assert set(items.stack()) == set(range(6))
    scored = items.replace({1: 0, 2: 1, 3: 1, 4: 2, 5: 3})
    assert (scored.sum(axis=1) == faq.FAQTOTAL).all()


def test_five_gds_items_score_for_no(adni_table):
    gds = adni_table("GDSCALE")
    positive = ["GDSATIS", "GDSPIRIT", "GDHAPPY", "GDALIVE", "GDENERGY"]
    negative = gds.loc[:, "GDSATIS":"GDBETTER"].drop(columns=positive)
    assert (negative.sum(axis=1) + 5 - gds[positive].sum(axis=1) == gds.GDTOTAL).all()


def test_adni2_and_3_baselines_have_only_the_full_npi(adni_table):
    assert set(adni_table("NPI").query("VISCODE2 == 'bl'").PHASE) == {"ADNI2", "ADNI3"}
    assert not {"ADNI2", "ADNI3"} & set(adni_table("NPIQ").query("VISCODE2 == 'bl'").PHASE)


def test_units_vary_by_row(adni_table):
    weights = adni_table("VITALS").groupby("VSWTUNIT").VSWEIGHT.median()
    assert 2.1 < weights[1] / weights[2] < 2.3


def test_screen_failures_and_rollovers_are_present(adni_table):
    registry = adni_table("REGISTRY")
    assert registry.query("VISCODE2 == 'bl'").RID.nunique() == 300
    assert adni_table("PTDEMOG").RID.nunique() > 400
    assert {"f", "v01", "v03", "v06", "v11", "init", "y2", "4_sc", "4_init"} <= {*registry.VISCODE}
    assert not registry.duplicated(["RID", "VISCODE2"]).any()


def test_entry_criteria_hold(adni_truth):
    entry = adni_truth.query("month == 0")
    assert entry.query("DX_bl != 'AD'").NACCMMSE.min() >= 24
    assert entry.query("DX_bl == 'AD'").NACCMMSE.between(20, 26).all()
    assert entry.NACCGDS.max() < 6


def test_rids_stay_in_their_phase_at_full_size():
    visits = draw_adni(3000, 0).visits.filter(month=0)
    assert visits["RID"].n_unique() == len(visits) == 3000
    for phase, end in enumerate([2000, 3000, 6000, 10_000]):
        assert visits.filter(entry_phase=phase)["RID"].max() < end
