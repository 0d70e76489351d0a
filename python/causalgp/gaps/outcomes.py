"""Every kind of outcome as two columns, on which linear models serve."""

import numpy as np

from causalgp.inputs import Cohort

_CLIPPED_SHARE = 0.005  # Of each tail of the outcome, so that no single row steers a regression.
_KNOTS = 64


class OutcomeFeatures:
    """Learned from a sample, and applied to any rows. The first column has unit variance in the sample.

    A time gives its martingale residual and its cumulative hazard, as White and Royston (2009) advise. Any
    other outcome gives itself, per unit of exposure, and its rank.
    """

    def __init__(self, sample: Cohort) -> None:
        rate = _rate(sample)
        values, moment, counts = np.unique(rate, return_inverse=True, return_counts=True)
        steps = counts / len(rate)
        if sample.event is not None:
            steps = np.bincount(moment, sample.event) / counts[::-1].cumsum()[::-1]
        knots = np.unique(np.linspace(0, len(values) - 1, _KNOTS).astype(int))
        self._curve = values[knots], steps.cumsum()[knots]
        low, high = np.quantile(rate, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
        self._limits = (low, high) if low < high else (values[0], values[-1])
        self._centre, self._scale = 0.0, 1.0
        first = self(sample)[:, 0]
        self._centre, self._scale = first.mean(), first.std() or 1.0

    def __call__(self, cohort: Cohort) -> np.ndarray:
        rate = _rate(cohort)
        curve = np.interp(rate, *self._curve)
        first = rate.clip(*self._limits) if cohort.event is None else cohort.event - curve
        return np.column_stack([(first - self._centre) / self._scale, curve])


def _rate(cohort: Cohort) -> np.ndarray:
    return cohort.y if cohort.exposure is None else cohort.y / cohort.exposure
