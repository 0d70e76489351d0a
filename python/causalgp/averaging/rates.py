"""A number for each row whose mean, given its covariates and arm, is the rate per unit of exposure.

Count over exposure is not one where the event ends the exposure, as a death ends person-years: the exposure
is then short exactly when there is an event. The rate is the expected count over the expected exposure.
"""

from weakref import WeakKeyDictionary

import numpy as np
from sklearn.linear_model import PoissonRegressor

from causalgp.inputs import Cohort

_RATES: WeakKeyDictionary[Cohort, np.ndarray] = WeakKeyDictionary()
_PRIOR_PRECISION = 4.0  # Of a log rate ratio per SD, which keeps the regressions finite with few events.
_LONGEST_STEP = 4.0  # In SDs; a far value counts as this far.


def rate_scores(cohort: Cohort) -> np.ndarray:
    """Count over exposure, which needs no model, if the event can recur and so does not end the exposure.

    Otherwise rate + (count − rate × exposure) / expected exposure, from log-linear regressions in each arm.
    Its mean is right if either of them is. Without covariates it is the arm's events over its exposure.
    """
    assert cohort.exposure is not None
    if cohort.y.max() > 1:
        return cohort.y / cohort.exposure
    if cohort not in _RATES:
        scores = np.empty(len(cohort))
        for arm in range(len(cohort.levels)):
            rows = cohort.arm == arm
            x, y, exposure = cohort.x[rows], cohort.y[rows], cohort.exposure[rows]
            spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
            z = ((x - x.mean(axis=0)) / spread).clip(-_LONGEST_STEP, _LONGEST_STEP)
            graded = ((x > x.min(axis=0)) & (x < x.max(axis=0))).any(axis=0)
            z = np.hstack([z, np.abs(z[:, graded])])  # A bend in each column of more than two values.
            rate = _log_linear(z, y, exposure)
            expected = exposure.mean() * _log_linear(z, exposure / exposure.mean(), np.ones(len(y)))
            scores[rows] = rate + (y - rate * exposure) / expected.clip(exposure.min(), exposure.max())
        _RATES[cohort] = scores
    return _RATES[cohort]


def _log_linear(z: np.ndarray, counts: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """Each row's fitted count per unit of exposure."""
    crude = counts.sum() / exposure.sum()
    if not (crude and z.shape[1]):
        return np.full(len(counts), crude)
    expected = crude * exposure  # Relative to it, the fit does not depend on the unit of exposure.
    model = PoissonRegressor(alpha=_PRIOR_PRECISION / expected.sum(), solver="newton-cholesky", tol=1e-8)
    return crude * model.fit(z, counts / expected, sample_weight=expected).predict(z)
