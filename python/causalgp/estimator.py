"""What all estimators share: saving, a summary, and EconML's calls for individual effects."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from causalgp.conditioning import Completions, Conditioner, whole_population
from causalgp.errors import InputError
from causalgp.estimate import Estimate, critical_value, normal_bounds
from causalgp.gaps import GapModel, Rows, fitted_rows, new_rows, new_x
from causalgp.inputs import Cohort
from causalgp.inputs.contrast import contrast_arms, sorted_arms
from causalgp.inputs.labels import Label
from causalgp.storage import save
from causalgp.summary import Summary, describe_cohort
from causalgp.withheld import draw_withheld, withhold_rare_levels

# Derived from a fit on first use, and kept beside the estimator so that predicting never changes its state.
_GAP_MODELS: WeakKeyDictionary[Cohort, GapModel] = WeakKeyDictionary()
_CONDITIONERS: WeakKeyDictionary[BaseEstimator, tuple[Cohort, Conditioner]] = WeakKeyDictionary()

# The covariance of a mean over completed rows comes from about this many of them: its cost is quadratic.
_COVARIANCE_ROWS = 4096
_ROWS_PER_COVARIANCE_CALL = 8
_VARIANCE_DONOR_STEP = 2  # A variance costs far more than a mean, and needs less precision.


class Estimator(BaseEstimator):
    """A scikit-learn estimator whose `fit` stores the encoded data as `cohort_`.

    A subclass has `average_effect`, and `compare` if it takes more than two arms.
    """

    cohort_: Cohort

    average_effect: Callable[..., Estimate]
    compare: Callable[..., Any]

    def save(self, path: str | PathLike[str], *, rows: bool = True) -> None:
        """Write the fitted estimator for `causalgp.load`. The write is atomic.

        The file holds the training rows. With rows=False, a CMGP leaves out those and rare levels' names.
        """
        cohort = self._fitted_cohort()
        if rows:
            save(self, path)
        else:
            save(self._without_rows(), path, withhold_rare_levels(cohort))

    def summary(self) -> Summary:
        """The data, and the average effect of each arm against the control with its notes, as text."""
        self._fitted_cohort()
        return Summary("\n".join(self._summary_lines()))

    def _summary_lines(self) -> list[str]:
        control, *others = self._arms
        lines = [repr(self), *describe_cohort(self.cohort_)]
        notes: list[str] = []
        for arm in others:
            estimate = (self.compare(arm, control) if len(others) > 1 else self).average_effect()
            lines.append(f"{arm} against {control}: {repr(estimate).splitlines()[0]}")
            notes += estimate.notes
        return [*lines, *dict.fromkeys(notes)]

    def _without_rows(self) -> Self:
        raise InputError(
            f"{type(self).__name__} answers from its fitted rows; only a CMGP is saved without them"
        )

    @property
    def _arms(self) -> tuple[Label, ...]:
        """The arms that answers are about, the control first. A view of a pair has two."""
        return self._fitted_cohort().levels

    def _fitted_cohort(self) -> Cohort:
        if not hasattr(self, "cohort_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")
        return self.cohort_


class EffectEstimator(Estimator):
    """An estimator of individual effects. A subclass implements `_potential_outcomes`.

    In every call, X=None means the fitted rows. If the fit had a W and the call has none, results are
    conditional on X alone: W is averaged out. After a fit with only W, that leaves one row: the ATE.
    Gaps in a row are averaged out too, given its other covariates.
    """

    _d_y = ()  # EconML's policy tree reads the outcome's trailing shape here.

    def _potential_outcomes(self, x: np.ndarray) -> np.ndarray:
        """Expected outcomes, (m, K) in the order of `_arms`, for encoded rows (m, d) without gaps."""
        raise NotImplementedError

    def potential_outcomes(self, X: Any = None, *, W: Any = None) -> np.ndarray:
        """Expected outcomes in each arm, the control first: shape (m, 2), or (m, K) with more arms."""
        if not self._averages_over_w(W):
            return self._mean_outcomes(self._rows(X, W))
        rows = self._x_rows(X)
        batches, original = self._completions(rows)
        means = [batch.mean(self._donor_outcomes(batch)) for batch in batches]
        return rows.mean(np.concatenate([np.empty((0, len(self._arms))), *means])[original])

    def effect(self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None) -> np.ndarray:
        """The effect of moving each row from T0 (control by default) to T1 (treated), shape (m,)."""
        return self._effects(self.potential_outcomes(X, W=W), T0, T1)

    def const_marginal_effect(self, X: Any = None, *, W: Any = None) -> np.ndarray:
        """Effects as EconML defines them: (m, K − 1), of each arm against the first, in sorted order."""
        outcomes = self.potential_outcomes(X, W=W)
        ordered = outcomes[:, [self._arms.index(arm) for arm in sorted_arms(self._arms)]]
        return ordered[:, 1:] - ordered[:, :1]

    def ate(self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None) -> float:
        """The mean effect over the given rows, or over the fitted ones under their sampling weights."""
        if X is None and W is None:  # The fitted rows bring their own W.
            outcomes = self._mean_outcomes(self._rows(None))
        else:
            outcomes = self.potential_outcomes(X, W=W)
        shares, effects = self._row_shares(X, W, len(outcomes)), self._effects(outcomes, T0, T1)
        return float(shares @ effects if len(shares) > 1 else effects.mean())

    def _effects(self, outcomes: np.ndarray, T0: Any, T1: Any) -> np.ndarray:
        start, end = contrast_arms(T0, T1, self._arms, len(outcomes))
        rows = np.arange(len(outcomes))
        return outcomes[rows, end] - outcomes[rows, start]

    def _mean_outcomes(self, rows: Rows) -> np.ndarray:
        return (
            rows.mean(self._potential_outcomes(rows.stacked)) if len(rows) else np.empty((0, len(self._arms)))
        )

    def _rows(self, X: Any, W: Any = None) -> Rows:
        """Encoded rows, with draws of their gaps: the fitted ones if neither X nor W is given."""
        if X is None and W is None:
            return fitted_rows(self._fitted_rows(), self._gap_model)
        cohort = self._fitted_cohort()
        return draw_withheld(new_rows(cohort, self._gap_model, X, W), cohort.encoding)

    def _x_rows(self, X: Any) -> Rows:
        """As `_rows`, for the columns of X alone. After a fit without X, the fitted rows are all one."""
        cohort = self._fitted_rows()
        if X is not None:
            return new_x(cohort, self._gap_model, X)
        n_x = cohort.encoding.n_x
        return fitted_rows(cohort, self._gap_model, n_x) if n_x else Rows.complete(np.empty((1, 0)))

    def _encode(self, X: Any, W: Any = None) -> np.ndarray:
        """Encoded rows (m, d) with gaps at their means: the fitted ones if neither X nor W is given."""
        return (
            self._fitted_rows().x
            if X is None and W is None
            else self._fitted_cohort().encoding.transform(X, W)
        )

    def _fitted_rows(self) -> Cohort:
        """The cohort, for a call that needs its rows."""
        if not len(cohort := self._fitted_cohort()):
            raise InputError(
                "This needs the fitted rows, and the model was saved without them. Pass every covariate of "
                "the rows to answer for, or save the model again with rows=True (--keep-rows)"
            )
        return cohort

    def _gap_model(self) -> GapModel:
        if (cohort := self._fitted_rows()) not in _GAP_MODELS:
            _GAP_MODELS[cohort] = GapModel.learn(cohort)
        return _GAP_MODELS[cohort]

    def _index(self, X: Any, W: Any = None) -> pd.Index | None:
        """The index for a table about these rows; None if they have none."""
        if X is None and W is None:
            return self._fitted_cohort().index
        return next((part.index for part in (X, W) if isinstance(part, pd.DataFrame | pd.Series)), None)

    def _row_shares(self, X: Any, W: Any, rows: int) -> np.ndarray:
        """The weights (rows,) of a mean over these rows."""
        if rows == 0:
            raise InputError("An average effect needs at least one row; got 0")
        weights = self.cohort_.weights if X is None and W is None else None
        return np.full(rows, 1 / rows) if weights is None else weights / rows

    def _averages_over_w(self, W: Any) -> bool:
        return W is None and "W" in self._fitted_cohort().encoding.blocks

    def _completions(self, rows: Rows) -> tuple[Iterable[Completions], np.ndarray]:
        """The distinct stacked rows of X completed with donors' W, and each one's position among them."""
        cohort = self._fitted_rows()
        if cohort.encoding.n_x == 0:
            return [whole_population(cohort)], np.zeros(len(rows), dtype=int)
        if self not in _CONDITIONERS or _CONDITIONERS[self][0] is not cohort:
            _CONDITIONERS[self] = (
                cohort,
                Conditioner(cohort, lambda x: _difference(self._potential_outcomes(x))),
            )
        distinct, original = np.unique(rows.stacked, axis=0, return_inverse=True)
        return _CONDITIONERS[self][1].batches(distinct), original.ravel()

    def _donor_outcomes(self, batch: Completions) -> np.ndarray:
        return self._potential_outcomes(batch.flat).reshape(*batch.rows.shape[:2], -1)


class IntervalEstimator(EffectEstimator):
    """An estimator whose individual effects have a joint distribution, and so intervals.

    The two methods that a subclass implements are called only with two arms; more go through `compare`.
    """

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
        lowest = highest = np.zeros(1)
        for pair, signs in self._pairs(T0, T1):
            lower, upper = pair._bounds(X, W, alpha)
            contrast_arms(T0, T1, self._arms, len(lower))
            lowest = lowest + np.minimum(signs * lower, signs * upper)
            highest = highest + np.maximum(signs * lower, signs * upper)
        return lowest, highest

    def ate_interval(
        self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None, alpha: float = 0.05
    ) -> tuple[float, float]:
        """The 1 − alpha interval of `ate`, from the covariance between the rows' effects."""
        critical_value(alpha)
        lower, upper = self.ate_inference(X, W=W, T0=T0, T1=T1).conf_int_mean(alpha=alpha)
        return float(lower[0]), float(upper[0])

    def ate_inference(self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None) -> MeanEffect:
        """`ate` with its standard error, under EconML's names."""
        (pair, signs), *others = self._pairs(T0, T1)
        if others:
            raise InputError("The interval of a mean effect is for one pair of arms; T0 and T1 name several")
        return pair._mean_effect(X, W, signs)

    def const_marginal_effect_interval(
        self, X: Any = None, *, W: Any = None, alpha: float = 0.05
    ) -> tuple[np.ndarray, np.ndarray]:
        """The bounds of `const_marginal_effect`: two (m, K − 1) arrays."""
        baseline, *others = sorted_arms(self._arms)
        bounds = [self.effect_interval(X, W=W, T0=baseline, T1=arm, alpha=alpha) for arm in others]
        lower, upper = np.stack(bounds, axis=2)
        return lower, upper

    def const_marginal_ate_inference(self, X: Any = None, *, W: Any = None) -> MeanEffect:
        """The mean of `const_marginal_effect` and its uncertainty, as EconML's tree interpreters ask."""
        baseline, *others = sorted_arms(self._arms)
        means = [self.ate_inference(X, W=W, T0=baseline, T1=arm) for arm in others]
        parts = np.hstack([(mean.mean_point, mean.std_point, mean.stderr_mean) for mean in means])
        return MeanEffect(parts[0], parts[1], parts[2], means[0].link)

    @property
    def _link(self) -> str:
        return "atanh" if self.cohort_.binary else "identity"

    def _pairs(self, T0: Any, T1: Any) -> list[tuple[IntervalEstimator, np.ndarray]]:
        """A two-arm model for each pair that T0 → T1 involves, and the sign of its effect in each row."""
        arms = self._arms
        start, end = contrast_arms(T0, T1, arms, 1)
        if len(arms) == 2:
            return [(self, end - start)]
        low, high = np.minimum(start, end), np.maximum(start, end)
        involved = np.unique(np.column_stack([low, high])[low < high], axis=0).tolist() or [[0, 1]]
        return [
            (self.compare(arms[b], arms[a]), np.sign(end - start) * ((low == a) & (high == b)))
            for a, b in involved
        ]

    def _bounds(self, X: Any, W: Any, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        if self._averages_over_w(W):
            return normal_bounds(*self._conditional_moments(X), alpha, self._link)
        rows = self._rows(X, W)
        if not len(rows):
            return np.empty(0), np.empty(0)
        lower, upper = self._effect_bounds(rows.stacked, alpha)
        return rows.bounds(lower, upper, critical_value(alpha))

    def _conditional_moments(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard error, each (m,), of the effects given X alone."""
        given = self._x_rows(X)
        batches, original = self._completions(given)
        moments = [np.empty((2, 0))]
        for batch in batches:
            effects = _difference(self._donor_outcomes(batch))
            variance = batch.concentration * batch.variance(effects)  # From estimating W's distribution.
            shares = batch.shares[::_VARIANCE_DONOR_STEP]
            for start in range(0, len(effects), _ROWS_PER_COVARIANCE_CALL):
                rows = batch.rows[start : start + _ROWS_PER_COVARIANCE_CALL, ::_VARIANCE_DONOR_STEP]
                count, _, columns = rows.shape
                weights = np.kron(np.eye(count), shares[:, None] / shares.sum())
                covariance = self._average_moments(rows.reshape(-1, columns), weights)[1]
                variance[start : start + count] += np.diag(covariance).clip(0)
            moments.append(np.stack([batch.mean(effects), variance]))
        mean, variance = np.concatenate(moments, axis=1)[:, original]
        return given.mean(mean), np.sqrt(given.mean(variance) + given.variance(mean))

    def _mean_effect(self, X: Any, W: Any, signs: np.ndarray) -> MeanEffect:
        """The mean of the effects times `signs`, of which there is one, or one for each row."""
        given_x = X is not None and self._averages_over_w(W)
        rows = self._x_rows(X) if given_x else self._rows(X, W)
        shares = self._row_shares(X, W, len(rows))
        if len({1, len(rows), len(signs)}) > 2:
            raise InputError(
                f"T0 and T1 must each be one value or one per row, but have {len(signs):,} "
                f"for {len(rows):,} rows"
            )
        weights = shares * (signs.mean() if len(rows) == 1 else signs)
        if given_x:
            stacked, variance = self._mean_given_x(rows, rows.spread(weights))
        else:
            stacked = _difference(self._potential_outcomes(rows.stacked))
            variance = self._average_moments(rows.stacked, rows.spread(weights)[:, None])[1][0, 0]
        effects = rows.mean(stacked)
        variance += weights**2 @ rows.variance(stacked)
        if W is None and self.cohort_.encoding.n_x == 0:  # With no X, the rows are a sample of W.
            variance += weights @ weights * effects.var()
        summary = np.array([[weights @ effects], [effects.std()], [np.sqrt(max(variance, 0))]])
        return MeanEffect(summary[0], summary[1], summary[2], self._link)

    def _mean_given_x(self, given: Rows, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """The effects at the stacked rows given X alone, and the variance of their weighted sum."""
        batches, original = self._completions(given)
        shares = np.bincount(original, weights)
        rng = np.random.default_rng(0)
        means, sample, sample_weights = [], [], []
        pool_weights, spread, done = np.zeros(1), 0.0, 0
        for batch in batches:
            share, effects = shares[done : done + len(batch.rows)], _difference(self._donor_outcomes(batch))
            done += len(batch.rows)
            means.append(batch.mean(effects))
            pool_weights = pool_weights + share @ batch.weights
            spread += np.abs(share) @ batch.variance(effects)
            # Rows with larger shares keep more donors, evenly spaced from a random start.
            keep = np.ceil(np.abs(share) * _COVARIANCE_ROWS).clip(1, len(batch.shares)).astype(int)
            ends = batch.shares.cumsum()[:-1]
            for rows, kept, total in zip(batch.rows, keep, share, strict=True):
                sample.append(rows[ends.searchsorted((np.arange(kept) + rng.random()) / kept, side="right")])
                sample_weights.append(np.full(kept, total / kept))
        covariance = self._average_moments(np.concatenate(sample), np.concatenate(sample_weights)[:, None])[1]
        return np.concatenate(means)[original], covariance[0, 0] + pool_weights @ pool_weights * spread


@dataclass(frozen=True)
class MeanEffect:
    """The mean effect over some rows, under EconML's names. Each array has one entry a contrast."""

    mean_point: np.ndarray
    std_point: np.ndarray  # The spread of the rows' effects.
    stderr_mean: np.ndarray
    link: str

    def conf_int_mean(self, *, alpha: float = 0.05) -> tuple[np.ndarray, np.ndarray]:
        return normal_bounds(self.mean_point, self.stderr_mean, alpha, self.link)


def _difference(outcomes: np.ndarray) -> np.ndarray:
    return outcomes[..., -1] - outcomes[..., 0]
