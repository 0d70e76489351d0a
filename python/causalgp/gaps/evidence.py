"""Whether the value behind a gap acts on treatment and outcome as recorded values do.

If it does, as when records are lost at random, it still confounds and must be drawn. If it does not, as when
the doctor did not have the value either, the mean and the marker are the right adjustment, and drawing would
add confounding that was never there. The incomplete rows tell the two apart: their arms differ as recorded
rows do before adjusting for the covariate in the first case, and as they do after it in the second.

A gap that the outcome caused came too late to hide the value from anyone, and so is of the first kind.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import logsumexp, softmax

from causalgp.gaps.direction import direction
from causalgp.gaps.working import (
    Gap,
    WorkingData,
    arm_columns,
    bears,
    by_cluster,
    inverse_gram,
    outcome_design,
    standardised,
)

# The prior odds that the hidden value acts on treatment and outcome, on the outcome alone, or on neither.
_PRIOR = np.array([0.6, 0.2, 0.2])
# The odds that a gap which is related to the outcome was caused by it. Most covariates are recorded earlier.
_CAUSED_ODDS = 0.25
# The effect may truly differ in rows with gaps: the chance of that, and its size in SDs of the outcome.
_OTHER_EFFECT_CHANCE, _OTHER_EFFECT_SD = 0.05, 0.5
_CONFOUNDING_ERROR = 0.15  # The share by which linear models may misjudge the confounding.
_LOG_NOISE_SD = 0.2  # How far the log of the noise variance may differ in rows with gaps.
_NOISE_TAILS = 4  # The degrees of freedom of that difference.
_SAME_PATTERN = 0.7  # Covariates whose gaps correlate more than this cannot be judged apart.
_MOST_ROWS = 20_000  # Of either kind: beyond that, the slack above decides and not the sampling error.
_LEAST_SPARE_ROWS = 10


class Chances(NamedTuple):
    """Posterior chances, for each of a cohort's gaps."""

    acting: np.ndarray  # That the hidden values confound as recorded ones do.
    caused: np.ndarray  # That they do, and that the outcome caused the gap.


class _Forecast(NamedTuple):
    """How the incomplete rows depart from a regression on the recorded ones."""

    contrasts: np.ndarray  # (K − 1,): in each arm's difference from the control.
    covariance: np.ndarray
    expected: np.ndarray  # (K − 1,): the differences that the regression gives them.
    log_noise_ratio: float
    log_noise_variance: float


def chances_of(data: WorkingData) -> Chances:
    markers = standardised(np.column_stack([gap.missing[data.sample] for gap in data.gaps]).astype(float))
    _, groups = connected_components(markers.T @ markers / len(markers) > _SAME_PATTERN)
    chances = np.empty((len(data.gaps), len(Chances._fields)))
    for group in np.unique(groups):
        chances[groups == group] = _chances(data, [data.gaps[k] for k in np.flatnonzero(groups == group)])
    return Chances(*chances.T)


def _chances(data: WorkingData, gaps: list[Gap]) -> tuple[float, float]:
    lacking = sum(gap.missing.astype(int) for gap in gaps)[data.shuffled]  # type: ignore[index]
    recorded, hidden = (data.shuffled[lacking == count][:_MOST_ROWS] for count in (0, len(gaps)))
    own = np.concatenate([np.r_[gap.covariate.columns, gap.covariate.marker] for gap in gaps])
    others = data.related(gaps[0], min(len(recorded), len(hidden)), without=own, markers=True)
    needed = len(others) + data.arms + _LEAST_SPARE_ROWS
    fewest = min(np.bincount(data.cohort.arm[rows], minlength=data.arms).min() for rows in (recorded, hidden))
    if len(hidden) < needed or len(recorded) < needed + 2 * len(own) or fewest < 2:
        return float(_PRIOR[0]), 0.0

    rows = np.r_[recorded, hidden]
    context = standardised(data.cohort.x[np.ix_(rows, others)])
    values = np.hstack(
        [standardised(gap.basis(data.cohort.x[recorded, gap.covariate.columns])) for gap in gaps]
    )
    values = np.vstack([values, np.zeros((len(hidden), values.shape[1]))])
    unadjusted, adjusted = _forecasts(data, rows, len(recorded), context, values)
    error = (_CONFOUNDING_ERROR * (unadjusted.contrasts - adjusted.contrasts)) ** 2
    confounded, clean = (_log_density_if_first(forecast, error) for forecast in (unadjusted, adjusted))
    marker, arms = np.arange(len(rows)) >= len(recorded), arm_columns(data.cohort.arm[rows], data.arms)
    order = direction(marker, context, arms, data.outcomes[rows], data.clusters(rows))
    later = _log_density_if_caused(unadjusted, error) + order.log_ratio
    log_odds = np.log([_CAUSED_ODDS, *_PRIOR]) + np.array([later, confounded, clean, clean])
    if data.graded:
        log_odds += [_log_density_of_noise(forecast) for forecast in (*[unadjusted] * 3, adjusted)]
    caused = order.linked * softmax(log_odds)[0]
    return caused + (1 - caused) * softmax(log_odds[1:])[0], caused


def _forecasts(
    data: WorkingData, rows: np.ndarray, split: int, context: np.ndarray, values: np.ndarray
) -> list[_Forecast]:
    """Without and with the covariates' `values`. The first `split` of the rows have them recorded."""
    y, arms = data.outcomes[rows, 0], arm_columns(data.cohort.arm[rows], data.arms)
    hidden = np.column_stack([np.ones(len(rows)), arms, context])[split:]
    solver = inverse_gram(hidden) @ hidden.T
    contrast = solver[1 : data.arms]
    by_arm = bears(split, data.arms * (context.shape[1] + values.shape[1]))

    def forecast(terms: np.ndarray) -> _Forecast:
        design = outcome_design(arms, terms, by_arm)
        inverse = inverse_gram(design[:split])
        errors = y - design @ (inverse @ (y[:split] @ design[:split]))
        noise = _inflated(errors[:split], design.shape[1])
        own = _inflated(errors[split:] - hidden @ (solver @ errors[split:]), hidden.shape[1])
        through_fit = contrast @ design[split:] @ inverse @ design[:split].T
        influence = by_cluster(np.hstack([-through_fit * noise, contrast * own]), data.clusters(rows))
        squares = [part**2 + np.finfo(float).eps for part in (own, noise)]
        return _Forecast(
            contrast @ errors[split:],
            influence @ influence.T,
            contrast @ (y - errors)[split:],
            np.log(squares[0].mean() / squares[1].mean()),
            sum(part.var() / part.mean() ** 2 / len(part) for part in squares),
        )

    return [forecast(context), forecast(np.hstack([context, values]))]


def _inflated(residuals: np.ndarray, parameters: int) -> np.ndarray:
    return residuals * np.sqrt(len(residuals) / max(len(residuals) - parameters, 1))


def _log_density_of_contrasts(forecast: _Forecast, error: np.ndarray) -> float:
    covariance = forecast.covariance + np.diag(error + np.finfo(np.float32).eps)
    distance = forecast.contrasts @ np.linalg.solve(covariance, forecast.contrasts)
    return float(-(distance + np.linalg.slogdet(covariance)[1]) / 2)


def _log_density_if_first(forecast: _Forecast, error: np.ndarray) -> float:
    """A gap that came before the treatment may change its effect."""
    densities = [_log_density_of_contrasts(forecast, error + extra) for extra in (0, _OTHER_EFFECT_SD**2)]
    return float(logsumexp(densities, b=[1 - _OTHER_EFFECT_CHANCE, _OTHER_EFFECT_CHANCE]))


def _log_density_if_caused(forecast: _Forecast, error: np.ndarray) -> float:
    """Choosing rows by their outcome scales the arms' differences about as it scales the noise variance."""
    beyond_chance = max(forecast.log_noise_ratio**2 - forecast.log_noise_variance, 0)
    return _log_density_of_contrasts(forecast, error + beyond_chance * forecast.expected**2)


def _log_density_of_noise(forecast: _Forecast) -> float:
    variance = forecast.log_noise_variance + _LOG_NOISE_SD**2
    tail = np.log1p(forecast.log_noise_ratio**2 / variance / _NOISE_TAILS)
    return float(-((_NOISE_TAILS + 1) * tail + np.log(variance)) / 2)
