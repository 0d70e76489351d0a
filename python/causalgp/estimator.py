"""What all estimators share: saving, and EconML's calls for individual effects."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from causalgp.conditioning import Completions, Conditioner, whole_population
from causalgp.errors import InputError
from causalgp.estimate import critical_value, normal_bounds
from causalgp.inputs import Cohort
from causalgp.inputs.contrast import contrast_sign
from causalgp.storage import save

# Derived from a fit on first use, and kept beside the estimator so that predicting never changes its state.
_CONDITIONERS: WeakKeyDictionary[Cohort, Conditioner] = WeakKeyDictionary()

# The covariance of a mean over completed rows comes from about this many of them: its cost is quadratic.
_COVARIANCE_ROWS = 4096
_ROWS_PER_COVARIANCE_CALL = 8
_VARIANCE_DONOR_STEP = 2  # A variance costs far more than a mean, and needs less precision.


class Estimator(BaseEstimator):
    """A scikit-learn estimator whose `fit` stores the encoded data as `cohort_`."""

    cohort_: Cohort

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted estimator, training rows included, for `causalgp.load`. The write is atomic."""
        self._fitted_cohort()
        save(self, path)

    def _fitted_cohort(self) -> Cohort:
        if "cohort_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")
        return self.cohort_


class EffectEstimator(Estimator):
    """An estimator of individual effects. A subclass implements `_potential_outcomes`.

    In every call, X=None means the fitted rows. If the fit had a W and the call has none, results are
    conditional on X alone: W is averaged out. After a fit with only W, that leaves one row: the ATE.
    """

    _d_y = ()  # EconML's policy tree reads the outcome's trailing shape here.

    def _potential_outcomes(self, x: np.ndarray) -> np.ndarray:
        """Expected (control, treated) outcomes, (m, 2), for encoded rows (m, d)."""
        raise NotImplementedError

    def potential_outcomes(self, X: Any = None, *, W: Any = None) -> np.ndarray:
        """Expected outcomes under control and under treatment, shape (m, 2)."""
        if not self._averages_over_w(W):
            x = self._encode(X, W)
            return self._potential_outcomes(x) if len(x) else np.empty((0, 2))
        batches, original = self._completions(X)
        means = [self._donor_outcomes(batch).mean(axis=1) for batch in batches]
        return np.concatenate([np.empty((0, 2)), *means])[original]

    def effect(self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None) -> np.ndarray:
        """The effect of moving each row from T0 (control by default) to T1 (treated), shape (m,)."""
        effects = _difference(self.potential_outcomes(X, W=W))
        return self._sign(T0, T1, len(effects)) * effects

    def const_marginal_effect(self, X: Any = None, *, W: Any = None) -> np.ndarray:
        """`effect` as EconML shapes it for a binary treatment: (m, 1)."""
        return self.effect(X, W=W)[:, None]

    def ate(self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None) -> float:
        """The mean effect over the given rows."""
        if X is None and W is None:  # The fitted rows bring their own W.
            effects = _difference(self._potential_outcomes(self._fitted_cohort().x))
        else:
            effects = self.effect(X, W=W)
        return float(self._mean_weights(T0, T1, len(effects)) @ effects)

    def _encode(self, X: Any, W: Any = None) -> np.ndarray:
        """Complete encoded rows (m, d): the fitted ones if neither X nor W is given."""
        cohort = self._fitted_cohort()
        return cohort.x if X is None and W is None else cohort.encoding.transform(X, W)

    def _index(self, X: Any, W: Any = None) -> pd.Index | None:
        """The index for a table about these rows; None if they have none."""
        if X is None and W is None:
            return self._fitted_cohort().index
        return next((part.index for part in (X, W) if isinstance(part, pd.DataFrame | pd.Series)), None)

    def _sign(self, T0: Any, T1: Any, rows: int) -> np.ndarray | float:
        return contrast_sign(T0, T1, self.cohort_.levels, rows)

    def _mean_weights(self, T0: Any, T1: Any, rows: int) -> np.ndarray:
        """The weights (rows,) that turn effects into the mean effect of T0 → T1."""
        if rows == 0:
            raise InputError("An average effect needs at least one row; got 0")
        sign = self._sign(T0, T1, rows)
        return np.full(rows, 1 / rows) * (np.mean(sign) if rows == 1 else sign)

    def _averages_over_w(self, W: Any) -> bool:
        return W is None and "W" in self._fitted_cohort().encoding.blocks

    def _completions(self, X: Any) -> tuple[Iterable[Completions], np.ndarray]:
        """X's distinct rows completed with donors' W, and each original row's position among them."""
        cohort = self.cohort_
        n_x = cohort.encoding.n_x
        x = cohort.x[:, :n_x] if X is None else cohort.encoding.transform_x(X)
        if n_x == 0:
            return [whole_population(cohort.x)], np.zeros(1 if X is None else len(x), dtype=int)
        if cohort not in _CONDITIONERS:
            _CONDITIONERS[cohort] = Conditioner(
                cohort.x, n_x, lambda rows: _difference(self._potential_outcomes(rows))
            )
        distinct, original = np.unique(x, axis=0, return_inverse=True)
        return _CONDITIONERS[cohort].batches(distinct), original.ravel()

    def _donor_outcomes(self, batch: Completions) -> np.ndarray:
        return self._potential_outcomes(batch.flat).reshape(len(batch.rows), -1, 2)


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
        if self._averages_over_w(W):
            lower, upper = normal_bounds(*self._conditional_moments(X), alpha, self._link)
        else:
            x = self._encode(X, W)
            lower, upper = self._effect_bounds(x, alpha) if len(x) else (np.empty(0), np.empty(0))
        sign = self._sign(T0, T1, len(lower))
        return np.minimum(sign * lower, sign * upper), np.maximum(sign * lower, sign * upper)

    def ate_interval(
        self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None, alpha: float = 0.05
    ) -> tuple[float, float]:
        """The 1 − alpha interval of `ate`, from the covariance between the rows' effects."""
        critical_value(alpha)
        lower, upper = self._mean_effect(X, W, T0, T1).conf_int_mean(alpha=alpha)
        return float(lower[0]), float(upper[0])

    def const_marginal_effect_interval(
        self, X: Any = None, *, W: Any = None, alpha: float = 0.05
    ) -> tuple[np.ndarray, np.ndarray]:
        """`effect_interval` as EconML shapes it: two (m, 1) arrays."""
        lower, upper = self.effect_interval(X, W=W, alpha=alpha)
        return lower[:, None], upper[:, None]

    def const_marginal_ate_inference(self, X: Any = None, *, W: Any = None) -> "MeanEffect":
        """The mean effect and its uncertainty, as EconML's tree interpreters ask for them."""
        return self._mean_effect(X, W, None, None)

    @property
    def _link(self) -> str:
        return "atanh" if self.cohort_.binary else "identity"

    def _conditional_moments(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard error, each (m,), of the effects given X alone."""
        batches, original = self._completions(X)
        moments = [np.empty((2, 0))]
        for batch in batches:
            effects = _difference(self._donor_outcomes(batch))
            variance = batch.concentration * effects.var(axis=1)  # From estimating W's distribution.
            for start in range(0, len(effects), _ROWS_PER_COVARIANCE_CALL):
                rows = batch.rows[start : start + _ROWS_PER_COVARIANCE_CALL, ::_VARIANCE_DONOR_STEP]
                count, donors, columns = rows.shape
                weights = np.repeat(np.eye(count) / donors, donors, axis=0)
                covariance = self._average_moments(rows.reshape(-1, columns), weights)[1]
                variance[start : start + count] += np.diag(covariance).clip(0)
            moments.append(np.stack([effects.mean(axis=1), np.sqrt(variance)]))
        mean, stderr = np.concatenate(moments, axis=1)[:, original]
        return mean, stderr

    def _mean_effect(self, X: Any, W: Any, T0: Any, T1: Any) -> "MeanEffect":
        if X is not None and self._averages_over_w(W):
            effects, weights, variance = self._mean_given_x(X, T0, T1)
        else:
            x = self._encode(X, W)
            weights = self._mean_weights(T0, T1, len(x))
            effects = _difference(self._potential_outcomes(x))
            variance = self._average_moments(x, weights[:, None])[1][0, 0]
            if W is None and self.cohort_.encoding.n_x == 0:  # With no X, the rows are a sample of W.
                variance += weights @ weights * effects.var()
        summary = np.array([[weights @ effects], [effects.std()], [np.sqrt(max(variance, 0))]])
        return MeanEffect(summary[0], summary[1], summary[2], self._link)

    def _mean_given_x(self, X: Any, T0: Any, T1: Any) -> tuple[np.ndarray, np.ndarray, float]:
        """The effects given X alone, their weights in the mean, and the variance of that mean."""
        batches, original = self._completions(X)
        weights = self._mean_weights(T0, T1, len(original))
        shares = np.bincount(original, weights)
        rng = np.random.default_rng(0)
        means, sample, sample_weights = [], [], []
        pool_weights, spread, done = np.zeros(1), 0.0, 0
        for batch in batches:
            count, donors, _ = batch.rows.shape
            share, effects = shares[done : done + count], _difference(self._donor_outcomes(batch))
            done += count
            means.append(effects.mean(axis=1))
            pool_weights = pool_weights + share @ batch.weights
            spread += np.abs(share) @ effects.var(axis=1)
            # Rows with larger shares keep more donors, evenly spaced from a random start.
            keep = np.ceil(np.abs(share) * _COVARIANCE_ROWS).clip(1, donors).astype(int)
            for rows, kept, total in zip(batch.rows, keep, share, strict=True):
                sample.append(rows[((np.arange(kept) + rng.random()) * donors / kept).astype(int)])
                sample_weights.append(np.full(kept, total / kept))
        covariance = self._average_moments(np.concatenate(sample), np.concatenate(sample_weights)[:, None])[1]
        return (
            np.concatenate(means)[original],
            weights,
            covariance[0, 0] + pool_weights @ pool_weights * spread,
        )


@dataclass(frozen=True)
class MeanEffect:
    """The mean effect over some rows, under EconML's names. Each array has shape (1,)."""

    mean_point: np.ndarray
    std_point: np.ndarray  # The spread of the rows' effects.
    stderr_mean: np.ndarray
    link: str

    def conf_int_mean(self, *, alpha: float = 0.05) -> tuple[np.ndarray, np.ndarray]:
        return normal_bounds(self.mean_point, self.stderr_mean, alpha, self.link)


def _difference(outcomes: np.ndarray) -> np.ndarray:
    return outcomes[..., 1] - outcomes[..., 0]
