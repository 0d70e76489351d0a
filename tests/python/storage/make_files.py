"""Write the current version's files, and the answers that each must keep giving.

    python tests/python/storage/make_files.py

Released files stand for the ones that users hold: add to them, and do not replace them.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import causalgp as cg

VERSION_1, VERSION_2 = (Path(__file__).parent / name for name in ("version1", "version2"))
ROWS = 48

# File name -> (class, options, outcome column).
KINDS = {
    "cmgp": ("CMGP", {"random_state": 0}, "weight"),
    "cmgp_binary": ("CMGP", {"random_state": 0}, "event"),
    "cmgp_lmc": ("CMGP", {"kernel": "lmc", "objective": "risk", "random_state": 0}, "weight"),
    "cmgp_approximate": ("CMGP", {"inference": "approximate", "random_state": 0}, "weight"),
    "matching": ("PropensityMatching", {"replace": True}, "weight"),
    "stratification": ("Stratification", {"n_strata": 2}, "weight"),
    "iptw": ("IPTW", {"estimand": "att"}, "event"),
    "adjustment": ("CovariateAdjustment", {}, "weight"),
    "aipw": ("AIPW", {}, "weight"),
    "neighbors": ("NearestNeighbors", {"n_neighbors": 3}, "weight"),
    "balancing_net": ("BalancingNet", {"representation": (4,), "members": 2, "max_steps": 20}, "weight"),
}
NEW_ROWS = pd.DataFrame(
    {
        "seen": pd.to_datetime(["2020-02-01", "2020-06-15", "2020-11-30"]),
        "site": ["north", "south", "east"],
        "age": [35.0, 50.0, 65.0],
    }
)


def study() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    age, treated = rng.normal(50, 10, ROWS).round(), rng.random(ROWS) < 0.5
    weight = age / 10 + treated * age / 25 + rng.normal(0, 0.5, ROWS)
    frame = pd.DataFrame(
        {
            "age": np.where(np.arange(ROWS) % 7 == 0, np.nan, age),
            "site": rng.choice(["north", "south", "east"], ROWS),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(365, size=ROWS), unit="D"),
            "arm": np.where(treated, "drug", "placebo"),
            "weight": weight,
            "event": weight > np.median(weight),
        }
    )
    return frame.set_axis([f"p{row}" for row in range(ROWS)])


def fit(kind: str):
    name, options, outcome = KINDS[kind]
    data = study()
    return getattr(cg, name)(treated="drug", **options).fit(data[outcome], data.arm, X=data[NEW_ROWS.columns])


def version_2_models() -> dict:
    """File name -> (model, whether its rows are saved)."""
    data, rows = study(), np.arange(ROWS)
    X, weights = data[NEW_ROWS.columns], 1 + rows % 3
    arm = data.arm.where(rows % 3 > 0, "diet")
    survival = cg.CMGP(kernel="terms+effect", control="placebo").fit(
        data.weight, arm, X=X, event=rows % 4 > 0, clusters=rows % 5
    )
    counts = cg.CMGP(kernel="terms+effect", treated="drug").fit(
        data.weight.round(), data.arm, X=X, exposure=weights
    )
    return {
        "cmgp": (fit("cmgp"), True),
        "cmgp_lmc": (fit("cmgp_lmc"), True),
        "cmgp_survival": (survival.at(4.5).compare("diet", "placebo"), True),
        "cmgp_counts": (counts, True),
        "cmgp_without_rows": (fit("cmgp_binary"), False),
        "iptw": (cg.IPTW(treated="drug").fit(data.event, data.arm, X=X, sample_weight=weights), True),
    }


def answers(model) -> dict[str, list[float]]:
    results = {}
    if len(model.cohort_):
        estimate = model.average_effect()
        results["average"] = [estimate.value, estimate.stderr]
    for method in ("potential_outcomes", "effect_interval"):
        if hasattr(model, method):
            results[method] = np.ravel(getattr(model, method)(NEW_ROWS)).tolist()
    if hasattr(model, "balance"):
        results["balance"] = model.balance()["smd"].tolist()
    return results


if __name__ == "__main__":
    VERSION_2.mkdir(exist_ok=True)
    expected = {}
    for kind, (model, with_rows) in version_2_models().items():
        model.save(VERSION_2 / f"{kind}.cgp", rows=with_rows)
        expected[kind] = {
            name: values for name, values in answers(model).items() if with_rows or name != "average"
        }
    (VERSION_2 / "answers.json").write_text(json.dumps(expected, indent=1) + "\n")
