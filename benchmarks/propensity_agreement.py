"""Compare the propensity methods with values saved from R.

    python benchmarks/propensity_agreement.py --reference FOLDER

FOLDER holds `nhefs/` and `lalonde/`, each with data.csv, expected.json and per-row CSV files from MatchIt,
Matching and optmatch. Prints the largest relative error of each family, and fails if any exceeds 1e-6.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import causalgp as cg
from causalgp.propensity import propensity_score

TOLERANCE = 1e-6


class Study:
    def __init__(self, folder):
        self.folder = folder
        self.expected = json.loads((folder / "expected.json").read_text())
        self.data = self.table("data")
        self.y, self.t = self.data[self.expected["outcome"]], self.data[self.expected["treatment"]]
        self.x = self.data[self.expected["covariates"]]

    def table(self, name):
        return pd.read_csv(self.folder / f"{name}.csv")

    def fit(self, estimator, **arguments):
        return estimator.fit(self.y, self.t, **{"X": self.x, **arguments})


def balance_rows(table, expected, columns):
    for theirs, ours in columns.items():
        yield theirs, table.loc[list(expected[theirs]), ours], list(expected[theirs].values())


def weighted(model, expected):
    for denominator in ("pooled", "treated"):
        columns = {f"smd_{denominator}": "smd"}
        yield from balance_rows(model.balance(denominator), expected["balance_after"], columns)
    for arm, size in expected.get("ess", {}).items():
        yield f"ess {arm}", model.effective_sample_size_[arm], size


def scores_and_balance(study):
    yield "score", propensity_score(study.t, X=study.x), study.table("scores")["ps"]
    before, table = study.expected["balance_before"], cg.balance(study.t, X=study.x)
    columns = {"mean_treated": "mean_treated", "mean_control": "mean_control", "smd_pooled": "smd"}
    yield from balance_rows(table, before, columns)
    ratio = pd.Series(before["var_treated"]) / pd.Series(before["var_control"])
    yield "variance ratio", table.loc[ratio.index, "variance_ratio"], ratio


def matching(study):
    all_pairs, weights = study.table("pairs"), study.table("matching_weights")
    for name, expected in study.expected["matching"].items():
        options = expected["options"]
        model = cg.PropensityMatching(
            method="optimal" if options["method"] == "optimal" else "greedy",
            distance=expected["distance_scale"].replace("probability", "score"),
            order=options.get("m.order", "auto"),
            ratio=options.get("ratio", 1),
            replace=options.get("replace", False),
            caliper=options.get("caliper"),
        )
        matches = study.fit(model, exact=options.get("exact", "").lstrip("~") or None).matches_
        pairs = all_pairs[all_pairs["spec"] == name]
        unique = pairs["stable"].all() and name != "optimal"
        yield f"{name} pairs", len(matches.pairs), expected["n_pairs"]
        # With ties, rounding decides between equidistant controls and so changes the greedy total.
        if unique or name != "mahalanobis":
            yield f"{name} total distance", matches.distances.sum(), expected["total_distance"]
        if "caliper_width" in expected:
            yield f"{name} caliper", matches.caliper, expected["caliper_width"]
        if not unique:
            continue
        theirs = pairs[["treated_id", "control_id"]].to_numpy()
        yield f"{name} differing pairs", len(set(map(tuple, matches.pairs)) ^ set(map(tuple, theirs))), 0
        yield f"{name} weights", matches.weights, weights[name]
        yield f"{name} estimate", model.average_effect().value, expected["att"]
        if not model.replace:
            yield f"{name} stderr", model.average_effect().stderr, expected["se"]
        yield from weighted(model, expected)


def abadie_imbens(study):
    # R's Matching whitens by the covariance of all rows, where MatchIt and causalgp pool within arms.
    x = pd.get_dummies(study.x, drop_first=True).to_numpy(float)
    whitened = x @ np.linalg.cholesky(np.linalg.inv(np.cov(x.T)))
    for name, expected in study.expected["abadie_imbens"].items():
        if name.endswith("default_tolerance"):
            continue
        distance = {"ps": "score", "logit": "logit", "mahalanobis": "euclidean"}[name.split("_")[0]]
        for variance, key in (("constant", "se"), ("local", "se_var_calc_1")):
            model = cg.PropensityMatching(
                expected["estimand"].lower(),
                distance=distance,
                ratio=expected["M"],
                replace=True,
                caliper=None,
                ties="share",
                variance=variance,
            )
            effect = study.fit(model, X=whitened if distance == "euclidean" else study.x).average_effect()
            yield f"{name} {key}", effect.stderr, expected[key]
        yield f"{name} estimate", effect.value, expected["estimate"]
        yield f"{name} pairs", len(model.matches_.pairs), expected["n_pairs"]


def stratification(study):
    strata = study.table("strata")
    for estimand, expected in study.expected["subclassification"].items():
        model = study.fit(cg.Stratification(estimand=estimand, min_per_arm=1))
        yield f"{estimand} strata", model.stratum_ + 1, strata[f"{estimand}_stratum"]
        yield f"{estimand} weights", model.weights_, strata[f"{estimand}_weight"]
        yield f"{estimand} estimate", model.average_effect().value, expected["estimate"]
        if expected["se_neyman"] is not None:
            yield f"{estimand} stderr", model.average_effect().stderr, expected["se_neyman"]
        yield from weighted(model, expected)


def weighting(study):
    for estimand, expected in study.expected["iptw"].items():
        model = study.fit(cg.IPTW(estimand))
        yield f"{estimand} weights", model.weights_, study.table("iptw_weights")[estimand]
        yield f"{estimand} estimate", model.average_effect().value, expected["estimate"]
        yield f"{estimand} stderr", model.average_effect().stderr, expected["se_m_estimation"]
        known = study.fit(cg.IPTW(estimand), score=model.score_)
        yield f"{estimand} known-score stderr", known.average_effect().stderr, expected["se_hc0"]
        yield from weighted(model, expected)


def covariate_adjustment(study):
    for on, key in (("score", "ps"), ("logit", "logit")):
        expected, model = study.expected["covariate_adjustment"][key], study.fit(cg.CovariateAdjustment(on))
        yield f"{on} estimate", model.average_effect().value, expected["estimate"]
        if "se_m_estimation" in expected:
            yield f"{on} stderr", model.average_effect().stderr, expected["se_m_estimation"]
        known = study.fit(cg.CovariateAdjustment(on), score=model.score_)
        yield f"{on} known-score stderr", known.average_effect().stderr, expected["se_hc0"]


def aipw(study):
    for estimand, expected in study.expected["aipw"].items():
        model = study.fit(cg.AIPW(estimand))
        yield f"{estimand} predictions", model.outcomes_, study.table("aipw")[["mu0", "mu1"]]
        yield f"{estimand} estimate", model.average_effect().value, expected["estimate"]
        yield f"{estimand} stderr", model.average_effect().stderr, expected["se_m_estimation"]


def relative_error(ours, theirs):
    """Values near zero, such as a balanced SMD, are compared on a scale of 0.01."""
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    return np.max(np.abs(ours - theirs) / np.maximum(np.abs(theirs), 0.01))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reference", type=Path, required=True)
    reference = parser.parse_args().reference
    warnings.simplefilter("ignore", cg.CausalWarning)
    families = (
        scores_and_balance,
        matching,
        abadie_imbens,
        stratification,
        weighting,
        covariate_adjustment,
        aipw,
    )
    failures = []
    for name in ("nhefs", "lalonde"):
        study = Study(reference / name)
        for family in families:
            errors = [(relative_error(ours, theirs), label) for label, ours, theirs in family(study)]
            print(f"{name:8} {family.__name__:21} {len(errors):3} comparisons, worst {max(errors)[0]:.1e}")
            failures += [f"{name} {label}: {error:.1e}" for error, label in errors if not error <= TOLERANCE]
    raise SystemExit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
