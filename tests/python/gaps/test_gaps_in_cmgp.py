import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causalgp as cg

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning", "error::RuntimeWarning")

ROWS = 800
_rng = np.random.default_rng(0)
AGE, NOISE = _rng.normal(size=(2, ROWS))
T = _rng.random(ROWS) < expit(AGE)
Y = 2 * AGE + T * (1 + AGE) + 0.5 * NOISE
SITE = np.r_[["rare"], _rng.choice(["north", "south"], ROWS - 1)]
X = pd.DataFrame({"age": AGE, "site": SITE}).mask(np.arange(ROWS)[:, None] % [2, 7] == 1)


@pytest.fixture(scope="module")
def model():
    return cg.CMGP().fit(Y, T, X=X)


def test_the_average_is_free_of_the_hidden_confounding(model):
    filled = cg.AIPW().fit(Y, T, X=X.age.fillna(0)).average_effect()
    average = model.average_effect()
    assert filled.interval()[0] > 1.5
    assert abs(average.value - 1) < 2.5 * average.stderr < 0.35


def test_a_row_with_a_gap_has_the_spread_of_the_effects_that_it_could_have(model):
    table = model.effect_table(pd.DataFrame({"age": [0, np.nan], "site": ["north", None]}))
    known, unknown = table.upper - table.lower
    assert known < 1 and unknown == pytest.approx(2 * 1.96, abs=0.8)
    assert table.effect.tolist() == pytest.approx([1, 1], abs=0.3)


def test_the_fitted_rows_are_answered_as_new_ones_are(model):
    pd.testing.assert_frame_equal(model.effect_table(), model.effect_table(X))


def test_the_order_of_the_rows_does_not_matter(model):
    shuffled = cg.CMGP().fit(Y[::-1], T[::-1], X=X[::-1])
    assert shuffled.effect(X) == pytest.approx(model.effect(X), abs=1e-5)
    assert shuffled.average_effect().stderr == pytest.approx(model.average_effect().stderr, rel=1e-5)
