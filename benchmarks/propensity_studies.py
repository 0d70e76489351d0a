"""Compare censored, weighted, clustered and multinomial estimates with values saved from R.

    python benchmarks/propensity_studies.py --data FOLDER --reference FILE

FOLDER holds rotterdam, colon, cattaneo, nhanes and social_insure, each as .csv.gz. FILE is the JSON of values
from R's survival, survey, nnet and sandwich. Prints each relative error, and fails if any exceeds 1e-6.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import causalgp as cg

TOLERANCE = 1e-6
FIVE_YEARS = 1826


def arm_errors(estimate):
    return np.sqrt(np.diag(estimate.arm_covariance))


def rotterdam(data):
    data = data[data.nodes > 0]
    x = data[["age", "meno", "size", "grade", "nodes", "pgr", "er", "chemo"]]
    fitted = cg.IPTW().fit(data.dtime, data.hormon, X=x, event=data.death)
    known = cg.IPTW().fit(data.dtime, data.hormon, score=fitted.score_, event=data.death)
    yield "survival", fitted.survival_curves(FIVE_YEARS).survival
    yield "survival_se_known_weights", arm_errors(known.at(FIVE_YEARS, "survival").average_effect())
    yield "restricted_mean", fitted.at(FIVE_YEARS).average_effect().arm_means
    yield "log_hazard_ratio", np.log(fitted.hazard_ratio().value)
    yield "log_hazard_ratio_se_known_weights", known.hazard_ratio().stderr / known.hazard_ratio().value


def colon(data):
    model = cg.IPTW(control="Obs").fit(data.time, data.rx, score=[1 / 3] * 3, event=data.status)

    def each_arm(measure, read):
        view = model.at(FIVE_YEARS, measure)
        pairs = [read(view.compare(arm, "Obs").average_effect()) for arm in ("Lev", "Lev+5FU")]
        return [pairs[0][1], pairs[1][1], pairs[0][0]]

    yield "survival", each_arm("survival", lambda estimate: estimate.arm_means)
    yield "survival_se", each_arm("survival", arm_errors)
    yield "restricted_mean", each_arm("restricted_mean", lambda estimate: estimate.arm_means)


def cattaneo(data):
    x = data[["mmarried", "mage", "fbaby", "medu"]]
    yield "means", cg.IPTW(control=0).fit(data.bweight, data.msmoke, X=x).means_


def nhanes(data):
    data = data.dropna(subset="HI_CHOL")
    y, t, x = data.HI_CHOL, data.RIAGENDR == 2, data[["race", "agecat"]].astype("category")
    design = {"sample_weight": data.WTMEC2YR, "clusters": 10 * data.SDMVSTRA + data.SDMVPSU}
    fitted = cg.IPTW().fit(y, t, X=x, **design)
    yield "ate", fitted.average_effect().value
    yield "se_known_weights", cg.IPTW().fit(y, t, score=fitted.score_, **design).average_effect().stderr


def social_insure(data):
    estimate = (
        cg.IPTW().fit(data.takeup_survey, data.default, score=0.5, clusters=data.address).average_effect()
    )
    yield "difference", estimate.value
    yield "se_clustered", estimate.stderr


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--reference", type=Path, required=True)
    arguments = parser.parse_args()
    expected, failures = json.loads(arguments.reference.read_text()), []
    warnings.simplefilter("ignore", cg.CausalWarning)
    for study in (rotterdam, colon, cattaneo, nhanes, social_insure):
        name = study.__name__
        for key, ours in study(pd.read_csv(arguments.data / f"{name}.csv.gz")):
            error = np.abs(np.divide(ours, expected[name][key]) - 1).max()
            print(f"{name:14} {key:34} {error:.1e}")
            if not error <= TOLERANCE:
                failures.append(f"{name} {key}: {error:.1e}")
    raise SystemExit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
