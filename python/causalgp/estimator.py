"""What all estimators share: saving, and EconML's calls for individual effects."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from causalgp.estimate import critical_value, normal_bounds
from causalgp.inputs import Cohort
from causalgp.inputs.contrast import contrast_sign


class Estimator(BaseEstimator):
    """A scikit-learn estimator whose `fit` stores the encoded data as `cohort_`."""

    cohort_: Cohort

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted estimator, training rows included, for `causalgp.load`. The write is atomic."""
        self._fitted_cohort()
        from causalgp.storage import save

        save(self, path)

    def _fitted_cohort(self) -> Cohort:
        if "cohort_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")
        return self.cohort_


class EffectEstimator(Estimator):
    """An estimator of individual effects. A subclass implements `_potential_outcomes`."""

    def _potential_outcomes(self, x: np.ndarray) -> np.ndarray:
        """Expected (control, treated) outcomes, (m, 2), for encoded rows (m, d)."""
        raise NotImplementedError

    def potential_outcomes(self, X: Any = None, *, W: Any = None) -> np.ndarray:
        """Expected outcomes under control and under treatment, shape (m, 2)."""
        return self._potential_outcomes(self._encode(X, W))

    def effect(self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None) -> np.ndarray:
        """The effect of moving each row from T0 (control by default) to T1 (treated), shape (m,)."""
        outcomes = self.potential_outcomes(X, W=W)
        return self._sign(T0, T1, len(outcomes)) * (outcomes[:, 1] - outcomes[:, 0])

    def const_marginal_effect(self, X: Any = None, *, W: Any = None) -> np.ndarray:
        """`effect` as EconML shapes it for a binary treatment: (m, 1)."""
        return self.effect(X, W=W)[:, None]

    def ate(self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None) -> float:
        """The mean effect over the given rows."""
        return float(self.effect(X, W=W, T0=T0, T1=T1).mean())

    def _encode(self, X: Any, W: Any = None) -> np.ndarray:
        """Encoded rows (m, d): the fitted ones if neither X nor W is given."""
        cohort = self._fitted_cohort()
        return cohort.x if X is None and W is None else cohort.encoding.transform(X, W)

    def _index(self, X: Any, W: Any = None) -> pd.Index | None:
        """The index for a table about these rows; None if they have none."""
        if X is None and W is None:
            return self._fitted_cohort().index
        return next((part.index for part in (X, W) if isinstance(part, pd.DataFrame | pd.Series)), None)

    def _sign(self, T0: Any, T1: Any, rows: int) -> np.ndarray | float:
        return contrast_sign(T0, T1, self.cohort_.levels, rows)


class IntervalEstimator(EffectEstimator):
    """An estimator whose individual effects have a joint distribution, and so intervals."""

    def _effect_bounds(self, x: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """The (lower, upper) bounds, each (m,), of the effects at encoded rows (m, d)."""
        raise NotImplementedError

    def _average_moments(self, x: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means (k,) and covariance (k, k) of k weighted sums of effects; `weights` is (m, k)."""
        raise NotImplementedError

    def effect_interval(
        self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None, alpha: float = 0.05
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (lower, upper) bounds of each row's 1 − alpha interval."""
        critical_value(alpha)
        lower, upper = self._effect_bounds(self._encode(X, W), alpha)
        sign = self._sign(T0, T1, len(lower))
        return np.minimum(sign * lower, sign * upper), np.maximum(sign * lower, sign * upper)

    def ate_interval(
        self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None, alpha: float = 0.05
    ) -> tuple[float, float]:
        """The 1 − alpha interval of `ate`, from the covariance between the rows' effects."""
        x = self._encode(X, W)
        weights = np.full(len(x), 1 / len(x)) * self._sign(T0, T1, len(x))
        means, covariance = self._average_moments(x, weights[:, None])
        link = "atanh" if self.cohort_.binary else "identity"
        lower, upper = normal_bounds(means[0], np.sqrt(max(covariance[0, 0], 0)), alpha, link)
        return float(lower), float(upper)
