import pandas as pd
import pytest

from rulekit.cohort.synthetic.adni import draw_adni
from rulekit.cohort.synthetic.demo import write_demo_data
from rulekit.cohort.synthetic.nacc import draw_nacc


def as_pandas(frame):
    return pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns})


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    """The files for 800 NACC people, and so for 300 ADNI people."""
    folder = tmp_path_factory.mktemp("demo")
    write_demo_data(folder, people=800, seed=1)
    return folder


@pytest.fixture(scope="package")
def nacc_truth():
    """What the model drew for ``demo``."""
    return pd.DataFrame(draw_nacc(800, 1).values)


@pytest.fixture(scope="package")
def adni_truth():
    """What the model drew for ``demo``."""
    return as_pandas(draw_adni(300, 1).visits)


@pytest.fixture(scope="package")
def adni_table(demo):
    def read(name):
        (path,) = demo.glob(f"*/{name}_12Nov2025.csv")
        return pd.read_csv(path, low_memory=False)

    return read
