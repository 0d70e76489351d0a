"""The average effect by every method, and the balance that weighting and matching achieve."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causalgp import propensity
from causalgp.errors import InputError
from causalgp.estimate import Estimate
from causalgp.inputs import make_cohort
from causalgp.report.effects import estimate_row

GP = "Gaussian process"
DOUBLY_ROBUST = "Doubly robust (AIPW)"
WEIGHTING = "Weighting (IPTW)"
MATCHING = "Propensity matching"
UNADJUSTED = "Difference in means"

_CERTAIN = 1e-6  # A score this near 0 or 1 has no counterpart in the other arm.
_MOST_ROWS_FOR_NEIGHBOURS = 20_000


def score_terms(covariates: pd.DataFrame, squares: Sequence[str]) -> pd.DataFrame:
    """The covariates and the chosen squares. Centring conditions a square without changing the model."""
    terms = covariates.copy()
    for name in squares:
        values = covariates[name]
        if values.dtype.kind not in "iuf":
            raise InputError(f"Column {name!r} does not hold numbers, so it has no square")
        label = f"{name}²"
        while label in terms:
            label += "′"
        terms[label] = (values - values.mean()) ** 2
    return terms


class Comparison:
    """The estimators beside the GP. Construction is quick, and refuses arms that cannot be compared."""

    def __init__(
        self,
        y: pd.Series,
        t: pd.Series,
        covariates: pd.DataFrame,
        terms: pd.DataFrame,
        treated: Any,
        network: bool,
        random_state: int,
    ) -> None:
        self._y, self._t = y, make_cohort(y, t, None, treated=treated).t
        self._covariates, self._terms, self._random_state = covariates, terms, random_state
        self._network = None
        if network:
            from causalgp.neural import BalancingNet

            self._network = BalancingNet(random_state=random_state)
        self.score = propensity.propensity_score(self._t, X=terms, random_state=random_state)
        self.weights: dict[str, np.ndarray] = {}  # "weighted" and "matched", once their steps have succeeded.

    def steps(self, ate: Estimate, att: Estimate) -> dict[str, Callable[[], Estimate]]:
        """Each estimate's computation, by "method, ESTIMAND", in the order shown. The GP's are given."""
        by_score = self._by_score
        steps: dict[str, Callable[[], Estimate]] = {
            f"{GP}, ATE": lambda: ate,
            f"{DOUBLY_ROBUST}, ATE": partial(by_score, propensity.AIPW()),
            f"{WEIGHTING}, ATE": partial(by_score, propensity.IPTW(), "weighted"),
            "Stratification, ATE": partial(by_score, propensity.Stratification()),
            "Covariate adjustment, ATE": partial(by_score, propensity.CovariateAdjustment()),
            "Nearest neighbours, ATE": self._neighbours,
        }
        if self._network is not None:
            steps["Balancing network, ATE"] = partial(self._by_covariates, self._network)
        return steps | {
            f"{GP}, ATT": lambda: att,
            f"{DOUBLY_ROBUST}, ATT": partial(by_score, propensity.AIPW("att")),
            f"{WEIGHTING}, ATT": partial(by_score, propensity.IPTW("att")),
            f"{MATCHING}, ATT": partial(by_score, propensity.PropensityMatching(), "matched"),
            "Overlap weighting, ATO": partial(by_score, propensity.IPTW("ato")),
            f"{UNADJUSTED}, none": self._unadjusted,
        }

    @staticmethod
    def table(results: Mapping[str, Estimate | None], known: Sequence[str], alpha: float) -> pd.DataFrame:
        """A row for each step that succeeded, with those of its notes that are not already `known`."""
        rows = []
        for name, estimate in results.items():
            if estimate is not None:
                method, estimand = name.rsplit(", ", 1)
                notes = [note for note in estimate.notes if note not in known]
                rows.append(
                    {"method": method, "estimand": estimand}
                    | estimate_row(estimate, alpha)
                    | {"rows": estimate.n, "notes": notes}
                )
        return pd.DataFrame(rows)

    def balance(self) -> pd.DataFrame:
        """Each term's means, and its standardised difference before and under each of `weights`."""
        before = propensity.balance(self._t, X=self._covariates)
        table = before[["covariate", "binary", "mean_treated", "mean_control", "smd_before"]].copy()
        for name, weights in self.weights.items():
            after = propensity.balance(self._t, X=self._covariates, weights=weights)
            table[f"smd_{name}"] = after["smd"].to_numpy()
        return table

    def _by_score(self, estimator: Any, keep_weights: str | None = None) -> Estimate:
        certain = np.minimum(self.score, 1 - self.score).min() < _CERTAIN
        estimator.set_params(trim=_CERTAIN if certain else None, random_state=self._random_state)
        estimate: Estimate = estimator.fit(self._y, self._t, X=self._terms).average_effect()
        if keep_weights:
            self.weights[keep_weights] = estimator.weights_
        return estimate

    def _by_covariates(self, estimator: Any) -> Estimate:
        return estimator.fit(self._y, self._t, X=self._covariates).average_effect()

    def _neighbours(self) -> Estimate:
        if len(self._t) > _MOST_ROWS_FOR_NEIGHBOURS:
            raise InputError(f"The report runs its search on at most {_MOST_ROWS_FOR_NEIGHBOURS:,} rows")
        return self._by_covariates(propensity.NearestNeighbors())

    def _unadjusted(self) -> Estimate:
        return propensity.IPTW().fit(self._y, self._t, score=self._t.mean()).average_effect()
