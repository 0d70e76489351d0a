"""The shipped studies. Their sources and licences are in data/NOTICE."""

from importlib.resources import files

import pandas as pd

NHEFS_COVARIATES = [
    "sex", "race", "age", "education", "smokeintensity", "smokeyrs", "exercise", "active", "wt71",
]  # fmt: skip
NSW_COVARIATES = ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]
INSURANCE_COVARIATES = ["age", "agpop", "ricearea_2010", "disaster_prob", "male", "risk_averse", "literacy"]

_NHEFS_ORDERED = {
    "education": pd.CategoricalDtype(
        ["8th grade or less", "high school dropout", "high school", "college dropout", "college or more"]
    ),
    "exercise": pd.CategoricalDtype(["little or none", "moderate", "much"]),
    "active": pd.CategoricalDtype(["inactive", "moderately active", "very active"]),
}


def _read(name: str) -> pd.DataFrame:
    with (files("causalgp.datasets") / "data" / name).open("rb") as stream:
        return pd.read_csv(stream)


def _read_nhefs() -> pd.DataFrame:
    return _read("nhefs.csv").set_index("seqn").astype(_NHEFS_ORDERED)


def load_nhefs() -> pd.DataFrame:
    """1,566 smokers followed from 1971, indexed by person number.

    The treatment `qsmk` is quitting by 1982. The outcomes are `wt82_71` (weight change in kg) and `death`
    (by 1992). `NHEFS_COVARIATES` names the other columns, all measured in 1971.
    """
    return _read_nhefs().dropna(subset="wt82_71").drop(columns="months")


def load_nhefs_survival() -> pd.DataFrame:
    """All 1,629 smokers of `load_nhefs`, weighed in 1982 or not, with their time to death.

    `months` counts from the start of 1983 to the `death`, or to the end of 1992 (120) for those still alive.
    """
    return _read_nhefs().drop(columns="wt82_71")


def load_insurance() -> pd.DataFrame:
    """1,410 rice farmers who were offered weather insurance, with `INSURANCE_COVARIATES`.

    `default` (buying was the default option) was assigned by village, `address`; `intensive` (a long
    information session) by household. The outcome `takeup_survey` is buying.
    """
    return _read("insurance.csv")


def load_nsw() -> pd.DataFrame:
    """445 men randomised to job training: treatment `treat`, 1978 earnings `re78`, and `NSW_COVARIATES`."""
    return _read("nsw.csv")


def load_ihdp_covariates() -> pd.DataFrame:
    """747 premature infants: the treatment `treat`, then 25 covariates in their own units."""
    return _read("ihdp.csv")
