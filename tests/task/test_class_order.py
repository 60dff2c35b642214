import pytest

from rulekit.task.class_order import mild_to_severe

PAIRS = """Healthy/Alzheimer Control/Impaired CN/AD Nondemented/Demented non-AD/AD stable/progressed
sMCI/pMCI MCI/AD negative/positive No/Yes N/Y H/P 0/1 2/10 False/True HC/PD Normal/Abnormal
MCI-stable/MCI-converter NoDementia/VeryMildDementia control/Frontotemporal SCD/MCI alive/dead
Cognitively_normal/Alzheimer's_disease unimpaired/impaired NonConverter/Converter MCI-NC/MCI-C
Other/AD control/amyloid-negative-AD nonprogressor/progressor NC/MCI/AD"""


@pytest.mark.parametrize("labels", [pair.split("/") for pair in PAIRS.split()], ids="/".join)
def test_the_ill_class_comes_last(labels):
    assert mild_to_severe(labels) == mild_to_severe(labels[::-1]) == labels


@pytest.mark.parametrize("labels", [["A", "B"], ["AD", "FTD"], ["male", "female"], ["low", "high"]])
def test_labels_that_do_not_say_get_no_order(labels):
    assert mild_to_severe(labels) is None
