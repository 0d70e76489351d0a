"""Simulated studies of every kind that `fit` takes, behind one interface."""

import zlib
from functools import cache, partial

import numpy as np

from causalgp.datasets.designs import DESIGNS, Array
from causalgp.datasets.scenarios import (
    arms,
    confounding,
    outcomes,
    random_surfaces,
    real_covariates,
    sampling,
    survival,
)
from causalgp.datasets.scenarios.sample import Rng, Sample, Scenario
from causalgp.datasets.simulation import simulate
from causalgp.errors import InputError

# A mean over this many cohorts errs by a tenth of one cohort's sampling error; large cohorts get fewer.
_POPULATION_COHORTS, _POPULATION_ROWS = 100, 20_000_000
_LEAST_ROWS = 100  # One for each cluster of the scenario that has most.


def _from_design(name: str, rng: Rng, n: int) -> Sample:
    data = simulate(name, n, seed=int(rng.integers(2**63)))
    return Sample(data.y, data.t, data.x, data.effect)


_BY_FAMILY = {
    "basic": {name: Scenario(spec.description, partial(_from_design, name)) for name, spec in DESIGNS.items()}
    | random_surfaces.SCENARIOS,
    "confounding": confounding.SCENARIOS,
    "real_covariates": real_covariates.SCENARIOS,
    "outcomes": outcomes.SCENARIOS,
    "survival": survival.SCENARIOS,
    "sampling": sampling.SCENARIOS,
    "arms": arms.SCENARIOS,
}
FAMILIES = {family: tuple(members) for family, members in _BY_FAMILY.items()}
SCENARIOS = {name: scenario for members in _BY_FAMILY.values() for name, scenario in members.items()}


def _resolve(name: str, n: int | None) -> tuple[Scenario, int]:
    if name not in SCENARIOS:
        raise InputError(f"Unknown scenario {name!r}. Choose from: {', '.join(SCENARIOS)}.")
    if n is not None and n < _LEAST_ROWS:
        raise InputError(f"A scenario needs at least {_LEAST_ROWS} rows, not {n}.")
    return SCENARIOS[name], n or SCENARIOS[name].rows


def draw_scenario(name: str, n: int | None = None, seed: int = 0) -> Sample:
    """One cohort of a scenario. Scenarios share no random numbers, even with one seed."""
    scenario, n = _resolve(name, n)
    return scenario.draw(np.random.default_rng([zlib.crc32(name.encode()), seed]), n)


def population_effect(name: str, n: int | None = None) -> float | Array:
    """The true ATE, or one for each arm but the control, precise enough to judge cohorts of `n` rows."""
    return pooled_effect(*_resolve(name, n))


@cache
def pooled_effect(scenario: Scenario, n: int) -> float | Array:
    """The weighted mean effect over many cohorts."""
    rng = np.random.default_rng(0)
    totals, weights = [], []
    for _ in range(max(min(_POPULATION_COHORTS, _POPULATION_ROWS // n), 1)):
        sample = scenario.draw(rng, n)
        weight = sample.keywords.get("sample_weight", np.ones(n))
        totals.append(weight @ sample.effect)
        weights.append(weight.sum())
    return np.sum(totals, axis=0) / np.sum(weights)


__all__ = [
    "FAMILIES",
    "SCENARIOS",
    "Sample",
    "Scenario",
    "draw_scenario",
    "pooled_effect",
    "population_effect",
]
