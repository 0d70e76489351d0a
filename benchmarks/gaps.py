"""AIPW's error and coverage for each way in which a covariate's gaps may arise."""

import argparse
import warnings

import numpy as np
import pandas as pd
from pages import Table, write_block
from scipy.special import expit
from threadpoolctl import threadpool_limits

import causalgp as cg

ROWS, COLUMNS, COHORTS = 2000, 6, 200
FIRST_SEED = 1000  # The constants of the evidence were chosen on lower ones.
# What a gap follows. Unless the outcome is among them it comes first, and moves the treatment and outcome
# if it is said to confound.
CAUSES = {
    "At random, given covariates": {"covariates"},
    "First, and confounds": {"covariates", "confounds"},
    "First, follows the prognosis, and confounds": {"prognosis", "confounds"},
    "Caused by the outcome": {"outcome"},
    "Caused by the outcome and the arm": {"outcome", "arm"},
    "Caused by the outcome, the arm and covariates": {"outcome", "arm", "covariates"},
}


def study(seed, causes, binary):
    """Y, T, X and the true effect. The strength of every link is drawn, so that none cancels by design."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(ROWS, COLUMNS))
    x[:, 2], x[:, 4] = x[:, 2] > 0, np.exp(x[:, 4] / 2)
    x -= x.mean(axis=0)
    prognosis = x @ np.r_[rng.uniform(0.3, 1.2, 3), 0, rng.uniform(0, 0.6), 0]
    with_arm, with_outcome = rng.choice([-1, 1], 2) * rng.uniform(0.3, 1.5, 2)
    drives = {
        "covariates": x @ (rng.normal(0, 0.6, COLUMNS) * (rng.random(COLUMNS) < 0.4)),
        "prognosis": rng.uniform(0.1, 1) * prognosis,
    }
    luck = rng.logistic(size=ROWS) - 1

    def gaps():
        return luck + sum(drive for name, drive in drives.items() if name in causes) > 0

    confounder = gaps() * ("confounds" in causes)
    t = rng.random(ROWS) < expit(0.8 * x[:, 0] + 0.4 * x[:, 2] + with_arm * (confounder - confounder.mean()))
    control, effect = prognosis + abs(with_outcome) * confounder - 0.7, rng.uniform(0, 1.5)
    if binary:
        y = rng.random(ROWS) < expit(control + effect * t)
        effect = np.mean(expit(control + effect) - expit(control))
    else:
        y = control + effect * t + rng.normal(size=ROWS)
    drives |= {"outcome": with_outcome * (y - y.mean()) / y.std(), "arm": with_arm * (t - 0.5)}
    x[gaps(), 3 * (seed % 2)] = np.nan  # A confounder, or a column that plays no part.
    return y, t, x, effect


def measure(causes, binary):
    errors, covered = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + COHORTS):
        y, t, x, effect = study(seed, causes, binary)
        estimate = cg.AIPW().fit(y, t, X=x).average_effect()
        lower, upper = estimate.interval()
        errors.append(estimate.value - effect)
        covered.append(lower <= effect <= upper)
    return {
        "Bias": f"{np.mean(errors):.3f}".replace("-", "−"),
        "RMSE": f"{np.sqrt(np.mean(np.square(errors))):.3f}",
        "Coverage": f"{np.mean(covered):.3f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the table in the docs")
    write = parser.parse_args().write
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=cg.CausalWarning):
        rows = [
            {"The gap": name, "Outcome": outcome, **measure(causes, outcome == "binary")}
            for name, causes in CAUSES.items()
            for outcome in ("continuous", "binary")
        ]
    print(table := Table(pd.DataFrame(rows)))
    if write:
        write_block("gaps.md", "causes", str(table))


if __name__ == "__main__":
    main()
