"""Stops for a row that would decide the answer, and their absence on ordinary data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causalgp as cg
from causalgp.errors import RowError

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")


def ages(n, slips):
    rng = np.random.default_rng(0)
    age = rng.normal(50, 10, n).round()
    t = rng.random(n) < expit((age - 50) / 12)
    y = age / 10 + t + rng.standard_normal(n)
    age[np.flatnonzero(~t)[:slips]] = 1965
    return y, t, pd.DataFrame({"age": age, "other": rng.standard_normal(n)})


@pytest.mark.parametrize(("n", "slips"), [(300, 1), (300, 3), (5000, 1)])
@pytest.mark.parametrize(
    "kind", [cg.IPTW, cg.AIPW, cg.Stratification, cg.PropensityMatching, cg.CovariateAdjustment]
)
def test_a_slip_that_decides_the_score_is_named(kind, n, slips):
    y, t, x = ages(n, slips)
    with pytest.raises(RowError, match=r"'age' is 1965 in the row labelled \d.*Correct the value") as caught:
        kind().fit(y, t, X=x)
    finding = pickle.loads(pickle.dumps(caught.value)).finding
    assert "'age'" in finding and "1965" not in finding


def test_several_huge_weights_do_not_hide_each_other(confounded):
    data = confounded(2000)
    rows = np.flatnonzero(data.t)[:5]
    data.score[rows] = 1 / np.array([1000, 900, 800, 700, 600])
    with pytest.raises(RowError, match=f"at 1,000, the row labelled {rows[0]} holds 1.% of the weight"):
        cg.IPTW().fit(data.y, data.t, X=data.x, score=data.score)
    assert cg.IPTW(trim=0.01).fit(data.y, data.t, score=data.score).cautions_ == ()


def test_a_heavy_weight_draws_a_caution(confounded):
    data = confounded(2000)
    data.score[np.flatnonzero(data.t)[0]] = 1 / 400
    with pytest.warns(cg.CausalWarning, match="One row holds 1.%"):
        assert len(cg.IPTW().fit(data.y, data.t, score=data.score).cautions_) == 1


@pytest.mark.parametrize("n", [40, 400])
def test_ordinary_cohorts_never_stop(n):
    rng = np.random.default_rng(n)
    for _ in range(60):
        x = np.column_stack([rng.standard_normal(n), rng.lognormal(0, 1, n), rng.poisson(0.3, n)])
        t = rng.random(n) < expit(0.5 * x[:, 0])
        assert np.isfinite(cg.IPTW("ato").fit(rng.random(n), t, X=x).average_effect().stderr)


def test_a_matched_set_that_stays_imbalanced_draws_a_caution(confounded):
    data = confounded(2000)
    with pytest.warns(cg.CausalWarning, match="stay imbalanced.*'a'"):
        model = cg.PropensityMatching().fit(data.y, data.t, X=data.x, score=expit(data.x["c"]))
    assert any("imbalanced" in line for line in model.cautions_)
    assert not any("imbalanced" in line for line in cg.match(data.t, X=data.x).notes)
