"""Averages over the whole population, when some of its rows have no outcome.

Those rows bring their predicted outcomes, and the analysed rows that resemble them bring their residuals.
The result is right if either the model or the chances of being observed are, given that an outcome is
missing at random among rows with the same covariates and arm.
"""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.preprocessing import StandardScaler

from causalgp.estimate import Estimate
from causalgp.gp import CMGP
from causalgp.report.sample import Sample
from causalgp.report.variance import Design

_LEAST_CHANCE = 0.05  # Of being observed, so that no row stands in for more than twenty.
_PRIOR_VARIANCE = 10  # Of the log odds of being observed, at most, however many the columns.
_LARGEST_LOG_ODDS = 100  # Short of overflow.
_EFFECT = np.array([-1.0, 1.0])


class Population:
    def __init__(self, sample: Sample, model: CMGP) -> None:
        self._sample, self._model = sample, model
        self._design, self._observed = sample.design, sample.observed
        self._predictions: dict[CMGP, np.ndarray] = {}
        self.analysed_average = cache(type(model).average_effect)  # Of a view and an estimand.

    @cached_property
    def _scores(self) -> np.ndarray:
        return self._model.propensity()

    @cached_property
    def _covariates(self) -> pd.DataFrame:
        return self._sample.recognised(self._sample.population)

    @cached_property
    def _chances(self) -> np.ndarray:
        """Each analysed row's chance of having an outcome, were it in each arm: (analysed, arms)."""
        design, observed = self._design, self._observed
        x = StandardScaler().fit_transform(self._model.cohort_.encoding.transform(self._covariates))
        x = np.column_stack([np.ones(len(x)), x])
        chances = np.ones((observed.sum(), len(design.levels)))
        for arm in np.unique(design.arm[~observed]):
            rows = design.arm == arm
            weights = np.ones(rows.sum()) if design.weights is None else design.weights[rows]
            chances[:, arm] = expit(x[observed] @ _balancing_log_odds(x[rows], observed[rows], weights))
        return chances.clip(_LEAST_CHANCE)

    @property
    def weights(self) -> np.ndarray | None:
        """Sampling weights under which the analysed rows stand for the population; None if they are it."""
        if self._observed.all():
            return None
        cohort = self._model.cohort_
        own = self._chances[np.arange(len(cohort)), cohort.arm]
        return (1 if cohort.weights is None else cohort.weights) / own

    def average(self, view: CMGP, arm: int, estimand: str) -> Estimate:
        """The average effect of `arm` against the control, which are the two arms of `view`."""
        average = self.analysed_average(view, estimand)
        arms = {"ate": list(range(len(self._design.levels))), "att": [arm], "atc": [0]}[estimand]
        target, observed = np.isin(self._design.arm, arms), self._observed
        if observed[target].all():
            return replace(average, n=len(observed))

        if view not in self._predictions:
            self._predictions[view] = self._predict(view)
        outcomes, residuals = self._predictions[view]
        scores, design = self._scores[:, arms], Design.of_cohort(self._design)

        def moments(rows: np.ndarray, tilt: np.ndarray) -> tuple[np.ndarray, float]:
            """The two means over `rows`, and their difference's variance. `tilt` weights the residuals."""
            carried = np.zeros(len(observed))
            carried[observed] = tilt
            shares = rows / design.mean(rows)
            corrections = residuals * (carried / design.mean(carried))[:, None]
            centre = (design.shares * shares) @ outcomes
            influence = shares * ((outcomes - centre) @ _EFFECT) + corrections @ _EFFECT
            return centre + design.shares @ corrections, design.estimate(0, influence, estimand).stderr ** 2

        whole, whole_variance = moments(target, (scores / self._chances[:, arms]).sum(axis=1))
        analysed, analysed_variance = moments(target & observed, scores.sum(axis=1))
        # Where no analysed row resembles the others there are no residuals, and only the model is unsure.
        others = target & ~observed
        unsure = view.ate_inference(self._covariates[others]).stderr_mean[0] ** 2 - average.stderr**2
        share = design.mean(others) / design.mean(target)
        added = max(whole_variance - analysed_variance, share**2 * unsure, 0)
        moved = Estimate.from_arm_means(
            np.array(average.arm_means) + whole - analysed,
            np.array(average.arm_covariance) * (1 + added / (average.stderr**2 or 1)),
            estimand=estimand,
            binary=average.link == "atanh",
            degrees_of_freedom=average.degrees_of_freedom,
        )
        return replace(moved, n=len(observed), notes=average.notes)

    def _predict(self, view: CMGP) -> np.ndarray:
        """The population's expected outcomes, and its weighted residuals or zeros: (2, rows, 2)."""
        observed = self._observed
        outcomes, residuals = predictions = np.zeros((2, len(observed), 2))
        outcomes[observed] = view.potential_outcomes()
        outcomes[~observed] = view.potential_outcomes(self._covariates[~observed])
        residuals[observed] = view.robust_scores() - outcomes[observed]
        return predictions


def _balancing_log_odds(x: np.ndarray, observed: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Coefficients under which the observed rows, weighted by their inverse chances, have the means of all.

    Maximum likelihood gives that only if the logistic model is right. x is ones, then standardised columns.
    """
    seen, unseen_totals = x[observed], weights[~observed] @ x[~observed]
    ridge = np.r_[0, np.full(x.shape[1] - 1, max(1, x.shape[1] / _PRIOR_VARIANCE))]

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        odds = weights[observed] * np.exp(np.minimum(-seen @ coefficients, _LARGEST_LOG_ODDS))
        value = odds.sum() + (unseen_totals + ridge * coefficients / 2) @ coefficients
        return value, unseen_totals - odds @ seen + ridge * coefficients

    return minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x


def as_ratio(average: Estimate, scale: str, *, complement: bool = False) -> Estimate:
    """A difference as the ratio of the same two means, or of the risks that complement two probabilities."""
    means = np.array(average.arm_means)
    return Estimate.from_arm_means(
        1 - means if complement else means,
        np.array(average.arm_covariance),
        estimand=average.estimand,
        scale=scale,
        binary=scale == "risk_ratio",
        n=average.n,
        degrees_of_freedom=average.degrees_of_freedom,
    )
