"""Small files typed out from the published headers and codes, and ways to compare cohorts."""

import io

import numpy as np
import pandas as pd

LEGACY = """\
NACCID,NACCADC,PACKET,FORMVER,VISITMO,VISITDAY,VISITYR,NACCVNUM,NACCFDYS,SEX,HISPANIC,RACEX,\
PRIMLANG,EDUC,SMOKYRS,BPSYS,MEMORY,CDRSUM,CDRGLOB,DELSEV,NACCGDS,BILLS,TRAILA,NACCALZD,NACCAGE,\
NACCUDSD,NACCIDEM,NACCDIED,NACCMOD,NACCYOD,NPBRAAK
NACC000001,289,I,2,3,15,2010,1,0,1,0,,1,8,88,99,0,0,0,8,9,0,96,8,88,1,1,1,3,2014,4
NACC000001,289,F,2,3,15,2011,2,365,1,0,,1,8,-4,777,0.5,1.5,0.5,1,88,8,996,1,89,3,1,1,3,2014,4
NACC000001,289,T,3,3,14,2012,3,730,1,0,,1,8,-4,-4,1,9,1,9,-4,3,-4,1,90,4,1,1,3,2014,4
NACC000002,354,I,3,12,1,2016,1,0,2,9,"Creole, mixed",4,99,9,888,2,8,2,3,8,9,150,0,99,4,8,0,88,8888,
NACC000003,354,IT,3.2,6,30,2020,1,0,2,1,,6,16,99,120,0.5,0.5,0.5,8,0,1,30,0,70,2,8,0,88,8888,
"""
NEW = """\
NACCADC,NACCID,VISITDATE,frmdateb4,PACKET,FORMVER,NACCVNUM,NACCFDYS,NACCSEX,NACCHISP,NACCLANG,\
EDUC,SMOKYRS,BPSYS,NACCBPSYSL,NACCBPSYSR,MEMORY,CDRSUM,CDRGLOB,DELSEV,NACCGDS,BILLS,TRAILA,\
NACCALZD,NACCAGE,NACCUDSD,NACCDIED,NACCMOD,NACCYOD
289,NACC000001,2010-03-15,,I,2.0,1,0,1,0,1,8,88,99,-4.0,-4.0,0,0,0,8,9,0,96,8,88,1,1,3,2014
289,NACC000001,2011-03-15,,F,2.0,2,365,1,0,1,8,-4,777,-4,-4,0.5,1.5,0.5,1,88,8,996,1,89,3,1,3,2014
289,NACC000001,2012-03-14,,T,3.0,3,730,1,0,1,8,-4,-4,-4.0,-4.0,1,9,1,9,-4,3,-4,1,90,4,1,3,2014
354,NACC000002,2016-12-01,,I,3.0,1,0,2,9,3,99,9,888,888,888,2,8,2,3,8,9,150,0,99,4,0,88,8888
354,NACC000003,2020-06-30,,IT,3.2,1,0,2,1,5,16,99,777,118,122,0.5,0.5,0.5,8,0,1,30,0,70,2,0,88,8888
"""


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def written(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def shuffled(table, seed):
    random = np.random.default_rng(seed)
    return table.iloc[random.permutation(len(table)), random.permutation(table.shape[1])]


def clinic(n=60, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "tau": np.where(random.random(n) < 0.1, np.nan, random.normal(300, 90, n).round(2)),
            "tiny": random.integers(1, 999, n) / 8e12,
            "stage": random.integers(0, 4, n),
            "town": random.choice(["Köln", "Bern", "St. Gallen"], n),
            "smoker": random.random(n) < 0.4,
            "Class": random.choice(["control", "case"], n),
        }
    )


def values(cohort, name):
    return [None if pd.isna(value) else value for value in cohort.visits[name]]


def counts(cohort, words):
    return {note.subject: note.count for note in cohort.notes if words in note.text}


def assert_same(left, right):
    pd.testing.assert_frame_equal(left.visits, right.visits, check_exact=True)
    assert left.digest == right.digest
    assert list(left.codebook.items()) == list(right.codebook.items())
    assert left.notes == right.notes
    assert left.landmarks == right.landmarks
