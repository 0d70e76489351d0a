"""The methods that experiments compare, each behind one call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import ParameterGrid

import causalgp as cg
from causalgp.errors import require

type Array = NDArray[np.float64]


class Prediction(NamedTuple):
    effect: Array
    interval: tuple[Array, Array] | None = None  # 95%


@dataclass(frozen=True)
class Method:
    """`predict(y, t, x, x_query, seed, **settings)` fits to the first three, on one thread.

    `candidates` are settings for an experiment to choose from; `requires` maps modules to their extras.
    """

    name: str
    predict: Callable[..., Prediction]
    candidates: Sequence[Mapping[str, Any]] = ()
    requires: tuple[tuple[str, str], ...] = ()
    slow: bool = True

    def import_requirements(self) -> None:
        for module, extra in self.requires:
            require(module, extra)


def _cmgp(y: Array, t: Array, x: Array, query: Array, seed: int, **settings: Any) -> Prediction:
    model = cg.CMGP(n_jobs=1, progress=False, random_state=seed, **settings).fit(y, t, X=x)
    table = model.effect_table(query)
    return Prediction(table["effect"].to_numpy(), (table["lower"].to_numpy(), table["upper"].to_numpy()))


def _nearest_neighbors(y: Array, t: Array, x: Array, query: Array, seed: int, **settings: Any) -> Prediction:
    return Prediction(cg.NearestNeighbors(**settings).fit(y, t, X=x).effect(query))


def _balancing_net(
    y: Array, t: Array, x: Array, query: Array, seed: int, *, name: str, **settings: Any
) -> Prediction:
    return Prediction(cg.BalancingNet.named(name, random_state=seed, **settings).fit(y, t, X=x).effect(query))


def _random_forests(y: Array, t: Array, x: Array, query: Array, seed: int, **settings: Any) -> Prediction:
    control, treated = (
        RandomForestRegressor(random_state=seed, **settings).fit(x[t == arm], y[t == arm]).predict(query)
        for arm in (0, 1)
    )
    return Prediction(treated - control)


def _causal_forest(y: Array, t: Array, x: Array, query: Array, seed: int, **settings: Any) -> Prediction:
    from econml.dml import CausalForestDML

    forest = CausalForestDML(discrete_treatment=True, n_jobs=1, random_state=seed, **settings).fit(y, t, X=x)
    return Prediction(forest.effect(query), forest.effect_interval(query, alpha=0.05))


_BART_DRAWS = {"num_gfr": 10, "num_burnin": 100, "num_mcmc": 200}
_BCF_DRAWS = {"num_gfr": 10, "num_burnin": 200, "num_mcmc": 400}


def from_draws(draws: Array) -> Prediction:
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=1)
    return Prediction(draws.mean(axis=1), (lower, upper))


def _bart(y: Array, t: Array, x: Array, query: Array, seed: int) -> Prediction:
    """One sum of trees with the treatment as a covariate, as in Hill (2011)."""
    from stochtree import BARTModel

    both_arms = np.vstack([np.column_stack([query, np.full(len(query), arm)]) for arm in (0.0, 1.0)])
    model = BARTModel()
    model.sample(
        X_train=np.column_stack([x, t]),
        y_train=y,
        X_test=both_arms,
        general_params={"random_seed": seed, "num_threads": 1},
        **_BART_DRAWS,
    )
    control, treated = np.split(model.y_hat_test, 2)
    return from_draws(treated - control)


def sample_bcf(y: Array, t: Array, x: Array, seed: int, **arguments: Any) -> Any:
    """stochtree's Bayesian causal forest, which fits its own propensity score."""
    from stochtree import BCFModel

    model = BCFModel()
    general = {"random_seed": seed, "num_threads": 1}
    model.sample(x, t.astype(np.float64), y, general_params=general, **_BCF_DRAWS, **arguments)
    return model


def _bcf(y: Array, t: Array, x: Array, query: Array, seed: int) -> Prediction:
    return from_draws(sample_bcf(y, t, x, seed, X_test=query, Z_test=np.ones(len(query))).tau_hat_test)


def _grid(**values: list[Any]) -> list[dict[str, Any]]:
    return list(ParameterGrid(values))


_TORCH = (("causalgp.neural", "torch"),)
_STOCHTREE = (("stochtree", "benchmark"),)

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        Method("cmgp", _cmgp, slow=False),
        Method(
            "cmgp-paper", partial(_cmgp, kernel="lmc", objective="risk", optimizer="rnn"), requires=_TORCH
        ),
        Method("separate-gps", partial(_cmgp, kernel="separate", objective="evidence")),
        Method("knn", _nearest_neighbors, _grid(n_neighbors=[1, 3, 5, 10, 20]), slow=False),
        Method(
            "bnn-2-2",
            partial(_balancing_net, name="BNN-2-2"),
            _grid(alpha=[0.1, 1.0], gamma=[0.0, 0.1]),
            requires=_TORCH,
        ),
        Method("balancing-net", partial(_balancing_net, name="default"), requires=_TORCH),
        Method("random-forests", _random_forests, _grid(max_features=[0.33, 1.0], min_samples_leaf=[1, 5])),
        Method("bart", _bart, requires=_STOCHTREE),
        Method("bcf", _bcf, requires=_STOCHTREE),
        Method(
            "causal-forest",
            _causal_forest,
            _grid(min_samples_leaf=[2, 5, 10]),
            requires=(("econml.dml", "benchmark"),),
        ),
    )
}
