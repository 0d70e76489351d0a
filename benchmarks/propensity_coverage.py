"""Coverage of the propensity methods' 95% intervals, by simulation.

    python benchmarks/propensity_coverage.py [--replications 2000]

Prints a Markdown table, and fails if a case whose assumptions hold covers less than 93% or more than 98%.
"""

import argparse
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LinearRegression

import causalgp as cg

ROWS = 2000
SITES = 100


@dataclass(frozen=True)
class Design:
    """By default four normal confounders, 28% treated, a linear outcome and an effect of 1."""

    columns: int = 4
    intercept: float = -1.0
    varying: bool = False  # The effect is 1 + x0 / 2.
    binary: bool = False
    coarse: bool = False  # The score takes five values.
    sites: bool = False  # Sites share an error and most of their treatments.

    def draw(self, rng, rows=ROWS):
        x = rng.standard_normal((rows, self.columns))
        index = x @ [0.4, -0.3, 0.3, 0.1][: self.columns]
        score = expit((np.clip(np.round(2 * index), -2, 2) / 2 if self.coarse else index) + self.intercept)
        control = x @ [0.8, -0.2, 0.1, 0.6][: self.columns]
        means = np.column_stack([control, control + 1 + self.varying * x[:, 0] / 2])
        chance, noise, site = rng.random(rows), rng.standard_normal(rows), np.arange(rows) % SITES
        if self.sites:
            chance = np.where(rng.random(rows) < 0.6, rng.random(SITES)[site], chance)
            noise += rng.normal(0, 0.7, SITES)[site]
        t = chance < score
        means = expit(means - 1.5) if self.binary else means
        mean = np.where(t, means[:, 1], means[:, 0])
        y = rng.random(rows) < mean if self.binary else mean + noise
        return {"Y": y, "T": t, "X": x, "score": score, "clusters": site}, means


@cache
def truth(design, estimand, scale):
    data, means = design.draw(np.random.default_rng(0), 2_000_000)
    score = data["score"]
    tilt = {"ate": None, "att": score, "atc": 1 - score, "ato": score * (1 - score)}[estimand]
    arms = np.average(means, axis=0, weights=tilt)
    if scale == "difference":
        return arms[1] - arms[0]
    return arms[1] / arms[0] if scale == "risk_ratio" else np.exp(logit(arms[1]) - logit(arms[0]))


@dataclass(frozen=True)
class Case:
    label: str
    estimator: Any
    design: Design = Design()
    given: tuple[str, ...] = ("X",)
    scale: str = "difference"
    holds: bool = True

    def run(self, replications):
        """The coverage, the mean standard error over the estimates' SD, and the bias over that SD."""
        effects = []
        for seed in range(1, replications + 1):
            data, _ = self.design.draw(np.random.default_rng(seed))
            self.estimator.fit(data["Y"], data["T"], **{name: data[name] for name in self.given})
            effects.append(self.estimator.average_effect(scale=self.scale))
        target = truth(self.design, effects[0].estimand, self.scale)
        value, stderr, lower, upper = np.array([(e.value, e.stderr, *e.interval()) for e in effects]).T
        covered = np.mean((lower <= target) & (target <= upper))
        return covered, stderr.mean() / value.std(), (value.mean() - target) / value.std()


def cases():
    match, varying, binary = cg.PropensityMatching, Design(varying=True), Design(binary=True)
    known, sites = ("score",), Design(sites=True)
    return [
        Case("Matching 1:1, known score", match(), given=known),
        Case("Matching 1:2, 9% treated, known score", match(ratio=2), Design(intercept=-2.5), known),
        Case("Matching with replacement, ATT, known score", match(replace=True), varying, known),
        Case("Matching with replacement, ATE, known score", match("ate", replace=True), varying, known),
        Case("Mahalanobis matching, two covariates", match(distance="mahalanobis", replace=True), Design(2)),
        Case("Stratification, five score values", cg.Stratification(), Design(coarse=True), known),
        Case("Stratification, 20 strata, known score", cg.Stratification(20), given=known),
        *(Case(f"IPTW, {name.upper()}", cg.IPTW(name), varying) for name in ("ate", "att", "atc", "ato")),
        Case("IPTW, risk ratio", cg.IPTW(), binary, scale="risk_ratio"),
        Case("Covariate adjustment", cg.CovariateAdjustment()),
        Case("AIPW, ATE", cg.AIPW(), varying),
        Case("AIPW, ATT", cg.AIPW("att"), varying),
        Case("AIPW, cross-fitted regression", cg.AIPW(outcome_model=LinearRegression(), folds=2), varying),
        Case("AIPW, odds ratio", cg.AIPW(), binary, scale="odds_ratio"),
        Case("Nearest neighbours, one covariate", cg.NearestNeighbors(), Design(1, varying=True)),
        Case("IPTW, clustered", cg.IPTW(), sites, ("X", "clusters")),
        Case("Matching, clustered, known score", match(), sites, ("score", "clusters")),
        Case("Matching with replacement, clustered", match(replace=True), sites, ("score", "clusters")),
        Case("Matching 1:2, controls run short", match(ratio=2), given=known, holds=False),
        Case("Matching 1:1, fitted score", match(), holds=False),
        Case("Matching with replacement, ATE, fitted score", match("ate", replace=True), holds=False),
        Case("Stratification, five strata, fitted score", cg.Stratification(), holds=False),
        Case("Nearest neighbours, four covariates", cg.NearestNeighbors(), holds=False),
        Case("IPTW, clusters ignored", cg.IPTW(), sites, holds=False),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replications", type=int, default=2000)
    replications = parser.parse_args().replications
    warnings.simplefilter("ignore", cg.CausalWarning)
    print("| Case | Assumptions hold | Coverage | Standard error / SD | Bias / SD |\n|---|---|---|---|---|")
    missed = []
    for case in cases():
        covered, width, bias = case.run(replications)
        holds = "yes" if case.holds else "no"
        print(f"| {case.label} | {holds} | {covered:.1%} | {width:.2f} | {bias:.2f} |", flush=True)
        if case.holds and not 0.93 <= covered <= 0.98:
            missed.append(case.label)
    raise SystemExit(f"Outside 93–98%: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
