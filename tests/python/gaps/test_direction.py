"""Gaps that the outcome caused, whose markers are colliders, against gaps that came first and confound."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import causalgp as cg
from causalgp.gaps import Completer, Draws, completions
from causalgp.inputs import make_cohort

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning", "error::RuntimeWarning")

CONFOUNDER, IRRELEVANT = 0, 3


def study(rows, seed, column, by_y=0.0, by_t=0.0, by_x=0.0, first=0.0):
    """The effect is 1. The gaps follow y, t and x, or else come `first` and raise both t and y."""
    rng = np.random.default_rng(seed)
    x, luck = rng.normal(size=(rows, 4)), rng.random(rows)
    early = luck < 0.3
    t = rng.random(rows) < expit(x[:, 0] + 0.3 * x[:, 2] + first * early)
    y = x @ [1.2, 1, 0.5, 0] + t + first * early + rng.normal(size=rows)
    x[early if first else luck < expit(by_y * y + by_t * (t - 0.5) + by_x * x[:, 1] - 1.4), column] = np.nan
    return y, t, x


def average(estimator, y, t, x):
    return estimator().fit(y, t, X=x).average_effect()


@pytest.mark.parametrize("estimator", [cg.AIPW, cg.CMGP])
@pytest.mark.parametrize("column", [CONFOUNDER, IRRELEVANT])
@pytest.mark.parametrize("by_t", [0, 1.2])
def test_a_marker_that_the_outcome_caused_is_not_adjusted_for(estimator, column, by_t):
    y, t, x = study(8000, 0, column, by_y=1, by_t=by_t)
    marked = np.column_stack([study(8000, 0, IRRELEVANT)[2][:, :IRRELEVANT], np.isnan(x[:, column])])
    assert abs(average(cg.AIPW, y, t, marked).value - 1) > 0.08
    estimate = average(estimator, y, t, x)
    assert abs(estimate.value - 1) < 0.07 and estimate.stderr < 0.07


@pytest.mark.parametrize("estimator", [cg.AIPW, cg.CMGP])
def test_a_marker_that_confounds_is_still_adjusted_for(estimator):
    y, t, x = study(4000, 0, IRRELEVANT, first=1.5)
    assert average(cg.AIPW, y, t, x[:, :IRRELEVANT]).value > 1.3
    estimate = average(estimator, y, t, x)
    assert abs(estimate.value - 1) < 0.1 and estimate.stderr < 0.06


@pytest.mark.parametrize("rise", [0.8, 1.1])
def test_a_gap_that_follows_the_prognosis_is_not_taken_for_one_that_the_outcome_caused(rise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 8))
    prognosis = x[:, :6].sum(axis=1) / 2
    tested = rng.random(4000) < expit(rise * prognosis - 1)
    t = rng.random(4000) < expit(x[:, 0] / 2 + 1.5 * tested - 0.5)
    y = prognosis + t / 2 + 1.5 * tested + rng.normal(size=4000)
    adjusted = average(cg.AIPW, y, t, np.column_stack([x, tested]))
    assert average(cg.AIPW, y, t, x).value > adjusted.value + 0.2
    x[tested, -1] = np.nan
    assert average(cg.AIPW, y, t, x).value == pytest.approx(adjusted.value, abs=0.05)


def test_where_the_order_is_unclear_the_interval_allows_for_both():
    studies = (study(1000, seed, CONFOUNDER, by_y=1, by_t=1.2, by_x=0.7) for seed in range(40))
    lower, upper = np.transpose([average(cg.AIPW, *data).interval() for data in studies])
    assert np.mean((lower < 1) & (upper > 1)) >= 0.9


def test_a_binary_outcome_can_cause_gaps():
    y, t, x = study(8000, 0, IRRELEVANT)
    event, x = y > 1, x[:, :IRRELEVANT]
    complete = average(cg.AIPW, event, t, x)
    x[np.random.default_rng(1).random(8000) < np.where(event, 0.6, 0.1), CONFOUNDER] = np.nan
    assert average(cg.AIPW, event, t, x).value == pytest.approx(complete.value, abs=0.015)


def test_only_the_collider_is_cleared_in_memory_in_pieces_and_in_kept_draws():
    y, t, x = study(4000, 0, CONFOUNDER, by_y=1)
    x[::4, 1] = np.nan
    cohort = make_cohort(y, t, x)
    drawn, complete = list(completions(cohort)), Completer(cohort)
    pieces = [complete(cohort.take(rows)) for rows in np.split(np.arange(4000), [1500])]
    kept = Draws.of(cohort, drawn).completions(cohort)
    for full, again, whole, *parts in zip(drawn, kept, complete(cohort), *pieces, strict=True):
        assert_array_equal(again.x, full.x)
        assert_allclose(np.vstack([part.x for part in parts]), whole.x)
        for rows in (full, whole):
            assert not rows.x[:, -2].any()
            assert_array_equal(rows.x[:, -1], cohort.x[:, -1])
