"""Reads published benchmarks from a folder of the user's. docs/accuracy.md lists the files."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from causalgp.datasets import Sample
from causalgp.experiments import ihdp as ihdp_experiment


def _split(
    y: np.ndarray, t: np.ndarray, x: np.ndarray, effect: np.ndarray, held_out: np.ndarray
) -> list[Sample]:
    whole, out = Sample(y, t.astype(int), x, effect), np.isin(np.arange(len(y)), held_out)
    return [whole.take(~out), whole.take(out)]


def ihdp(folder: Path, replication: int) -> list[Sample]:
    """The fitted and the held-out rows."""
    return _split(*ihdp_experiment.published(folder, replication))


def acic(folder: Path, instance: int) -> list[Sample]:
    """The fitted and the held-out rows."""
    with np.load(folder / "acic2016.npz") as data:
        y, t, mu0, mu1, held_out = (data[name][:, instance] for name in ("yf", "t", "mu0", "mu1", "test_idx"))
    return _split(
        y, t, pd.get_dummies(pd.read_csv(folder / "acic2016_x.csv.gz")).to_numpy(float), mu1 - mu0, held_out
    )


CONTEST_FILES = {2016: "acic2016_settings.npz", 2017: "acic2017.npz"}


def contest(folder: Path, year: int, setting: int) -> Sample:
    with np.load(folder / CONTEST_FILES[year]) as data:
        y, t, effect = (data[name][:, setting].astype(float) for name in ("yf", "t", "effect"))
    return Sample(y, t.astype(int), pd.read_csv(folder / f"acic{year}_x.csv.gz"), effect)


def twins(folder: Path) -> Sample:
    """Death in the first year, with the observed twin chosen by a random logistic rule."""
    values = pd.read_csv(folder / "twins.csv.gz").to_numpy(float)
    x, died = values[:, :-2], (values[:, -2:] < 9999).astype(float)
    rng = np.random.default_rng(0)
    index = scale(x) @ rng.standard_normal(x.shape[1])
    t = rng.random(len(x)) < expit(index / index.std())
    return Sample(np.where(t, died[:, 1], died[:, 0]), t.astype(int), x, died[:, 1] - died[:, 0])


def jobs(folder: Path, split: int) -> list[tuple[np.ndarray, ...]]:
    """For the training and then the test rows: outcomes, treatments, covariates and which were randomised."""
    parts = [np.load(folder / f"jobs_{part}.npz") for part in ("train", "test")]
    return [(p["yf"][:, split], p["t"][:, split], p["x"][..., split], p["e"][:, split] == 1) for p in parts]


def _without_truth(y: pd.Series, t: pd.Series, x: pd.DataFrame, **keywords: np.ndarray) -> Sample:
    return Sample(
        y.to_numpy(float), t.to_numpy(int), x.reset_index(drop=True), np.full(len(y), np.nan), keywords
    )


def psid(folder: Path) -> Sample:
    """The NSW's treated rows with the PSID's controls."""
    nsw, controls = (pd.read_csv(folder / f"lalonde_{name}.csv.gz") for name in ("nsw_dw", "psid_controls"))
    rows = pd.concat([nsw[nsw.treat == 1], controls])
    return _without_truth(rows.re78, rows.treat, rows.loc[:, "age":"re75"])


def nslm(folder: Path) -> Sample:
    """Pupils in schools, weighted so that each school counts equally."""
    rows = pd.read_csv(folder / "studies/nslm.csv.gz")
    x = rows.loc[:, "S3":].astype({"C1": "category", "XC": "category"})
    weight = 1 / rows.groupby("schoolid").Y.transform("size").to_numpy()
    return _without_truth(rows.Y, rows.Z, x, clusters=rows.schoolid.to_numpy(), sample_weight=weight)


def null_401k(folder: Path, seed: int) -> Sample:
    """Real assets and covariates. Eligibility is redrawn from a score fitted to it, so it has no effect."""
    rows = pd.read_csv(folder / "studies/k401.csv.gz")
    x = rows[["inc", "marr", "male", "age", "fsize", "pira"]]
    design = scale(x.assign(log_income=np.log(x.inc), age_squared=x.age**2))
    score = LogisticRegression().fit(design, rows.e401k).predict_proba(design)[:, 1]
    t = np.random.default_rng(seed).binomial(1, score)
    return Sample(rows.nettfa.to_numpy(), t, x, np.zeros(len(t)))
