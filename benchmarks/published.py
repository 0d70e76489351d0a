"""Reads published benchmarks from a folder of the user's. docs/accuracy.md lists the files."""

import numpy as np
import pandas as pd
from scipy.special import expit


def ihdp(folder, replication):
    """Outcomes, treatments, covariates, true effects and the mask of held-out rows."""
    data = np.load(folder / "ihdp100.npz")
    return _with_truth(data, data["t"], data["x"], replication)


def acic(folder, instance):
    data = np.load(folder / "acic2016.npz")
    x = pd.get_dummies(pd.read_csv(folder / "acic2016_x.csv.gz")).to_numpy(float)
    return _with_truth(data, data["t"][:, instance], x, instance)


def _with_truth(data, t, x, column):
    held_out = np.isin(np.arange(len(t)), data["test_idx"][:, column])
    return data["yf"][:, column], t, x, data["mu1"][:, column] - data["mu0"][:, column], held_out


def twins(folder):
    """Death in the first year, with the observed twin chosen by a random logistic rule."""
    values = pd.read_csv(folder / "twins.csv.gz").to_numpy(float)
    x, died = values[:, :-2], (values[:, -2:] < 9999).astype(float)
    rng = np.random.default_rng(0)
    index = (x - x.mean(axis=0)) / x.std(axis=0) @ rng.standard_normal(x.shape[1])
    t = rng.random(len(x)) < expit(index / index.std())
    return np.where(t, died[:, 1], died[:, 0]), t, x, died[:, 1] - died[:, 0]


def jobs(folder, split):
    """For the training and then the test rows: outcomes, treatments, covariates and which were randomised."""
    parts = [np.load(folder / f"jobs_{part}.npz") for part in ("train", "test")]
    return [(p["yf"][:, split], p["t"][:, split], p["x"][..., split], p["e"][:, split] == 1) for p in parts]


def psid(folder):
    """The NSW's treated rows with the PSID's controls."""
    nsw, controls = (pd.read_csv(folder / f"lalonde_{name}.csv.gz") for name in ("nsw_dw", "psid_controls"))
    rows = pd.concat([nsw[nsw.treat == 1], controls])
    return rows.re78.to_numpy(), rows.treat.to_numpy(), rows.loc[:, "age":"re75"].to_numpy(float)
