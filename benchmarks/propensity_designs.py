"""Coverage of IPTW and AIPW under clusters, weights, gaps, censoring and several arms.

    python benchmarks/propensity_designs.py [--replications 400]

Prints a Markdown table for the 95% interval of the ATE, and fails if any coverage is under 92%. A cohort on
which a fit stops counts as a miss.
"""

import argparse
import warnings

import numpy as np

import causalgp as cg
from causalgp.datasets import FAMILIES, SCENARIOS, draw_scenario, population_effect

DESIGNS = (*FAMILIES["sampling"], "dependent_censoring", "doses")
LEAST_COVERAGE = 0.92


def covers(kind, sample, truth):
    """With several arms, the effect is that of the last against the control."""
    try:
        model = kind(**sample.options).fit(sample.y, sample.t, X=sample.x, **sample.keywords)
    except cg.InputError:
        return False
    model = model.at(sample.horizon) if "event" in sample.keywords else model
    control, *_, last = model.cohort_.levels
    lower, upper = model.compare(last, control).average_effect().interval()
    return lower <= truth <= upper


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replications", type=int, default=400)
    replications = parser.parse_args().replications
    warnings.simplefilter("ignore", cg.CausalWarning)
    print("| Design | IPTW | AIPW |\n|---|---|---|")
    missed = []
    for name in DESIGNS:
        truth = np.ravel(population_effect(name))[-1]
        samples = (draw_scenario(name, seed=10_000 + k) for k in range(replications))
        rates = np.mean(
            [[covers(kind, sample, truth) for kind in (cg.IPTW, cg.AIPW)] for sample in samples], axis=0
        )
        print(f"| {SCENARIOS[name].description} | {rates[0]:.1%} | {rates[1]:.1%} |", flush=True)
        if rates.min() < LEAST_COVERAGE:
            missed.append(name)
    raise SystemExit(f"Under {LEAST_COVERAGE:.0%}: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
