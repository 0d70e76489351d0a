import subprocess
import sys

import numpy as np
import pytest
from statsmodels.stats.contingency_tables import Table2x2

import causalgp
from causalgp import Estimate, InputError
from causalgp.errors import require

RISKS, SIZES = np.array([0.2, 0.35]), np.array([200, 100])
COVARIANCE = np.diag(RISKS * (1 - RISKS) / SIZES)


def from_risks(scale, risks=RISKS, covariance=COVARIANCE):
    return Estimate.from_arm_means(risks, covariance, estimand="ate", scale=scale, binary=True)


def test_ratios_match_statsmodels():
    table = Table2x2([[35, 65], [40, 160]])
    for scale, value, interval in [
        ("risk_ratio", table.riskratio, table.riskratio_confint(0.1)),
        ("odds_ratio", table.oddsratio, table.oddsratio_confint(0.1)),
    ]:
        assert from_risks(scale).value == pytest.approx(value)
        assert from_risks(scale).interval(0.1) == pytest.approx(interval)


def test_a_difference_uses_the_covariance():
    estimate = Estimate.from_arm_means(
        [1, 3], [[4, 1.5], [1.5, 3]], estimand="att", n=1200, notes=["A note."]
    )
    assert estimate.interval() == pytest.approx((2 - 3.919928, 2 + 3.919928))
    assert repr(estimate).startswith("ATT (difference, population): 2, 95% interval -1.92 to 5.92")
    assert repr(estimate).endswith("n = 1,200\n  A note.")


@pytest.mark.parametrize("risks", [(0.01, 0.99), (0, 1), (1, 0), (-0.1, 1.2)])
def test_risk_differences_stay_in_range(risks):
    estimate = from_risks("difference", risks, np.eye(2))
    lower, upper = estimate.interval()
    assert -1 <= lower <= estimate.value <= upper <= 1 and lower < upper


def test_impossible_ratios_are_refused():
    with pytest.raises(InputError, match="risks of 0 "):
        from_risks("risk_ratio", (0, 0.1))
    with pytest.raises(InputError, match="binary outcome"):
        Estimate.from_arm_means([1, 2], np.eye(2), estimand="ate", scale="odds_ratio")


@pytest.mark.parametrize("alpha", [0, 1, 95, -0.1, np.nan, "0.05", None])
def test_bad_alpha(alpha):
    with pytest.raises(InputError, match="alpha"):
        from_risks("difference").interval(alpha)


@pytest.mark.parametrize("ratio", [3.9, 1 / 3.9])
def test_the_e_value_is_the_confounding_that_explains_the_ratio(ratio):
    strength = Estimate(ratio, 0.1, "ate", "risk_ratio", link="log").e_value()
    assert strength**2 / (2 * strength - 1) == pytest.approx(3.9)  # The bounding factor.


def test_e_values_of_other_scales_and_of_intervals():
    expected = from_risks("risk_ratio").e_value()
    assert from_risks("difference").e_value() == from_risks("odds_ratio").e_value() == expected
    assert 1 < from_risks("difference").e_value(alpha=0.05) < expected
    continuous = Estimate(-1, 1, "ate")
    assert continuous.e_value(2) == pytest.approx(Estimate(np.exp(0.455), 0, "ate", "risk_ratio").e_value())
    assert continuous.e_value(2, alpha=0.05) == 1
    with pytest.raises(InputError, match="outcome_sd"):
        continuous.e_value()


def test_a_missing_extra_names_its_install_step():
    with pytest.raises(ImportError, match=r"pip install 'causalgp\[torch\]'"):
        require("not_installed_anywhere", "torch")


def test_import_is_lazy():
    check = "import causalgp, sys; assert not {'torch', 'matplotlib', 'sklearn', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
    assert "CMGP" in dir(causalgp) and not hasattr(causalgp, "nothing")


@pytest.mark.parametrize("degrees_of_freedom", [np.inf, 4])
@pytest.mark.parametrize("scale", ["difference", "ratio", "risk_ratio", "odds_ratio"])
def test_the_p_value_is_the_level_at_which_the_interval_reaches_no_effect(scale, degrees_of_freedom):
    options = {"estimand": "ate", "scale": scale, "binary": True, "degrees_of_freedom": degrees_of_freedom}
    estimate = Estimate.from_arm_means([0.2, 0.5], np.diag([0.004, 0.01]), **options)
    assert estimate.interval(estimate.p_value)[0] == pytest.approx(float(scale != "difference"), abs=1e-9)


def test_few_degrees_of_freedom_give_students_interval():
    assert Estimate(0, 1, "ate", degrees_of_freedom=5).interval()[1] == pytest.approx(2.570582)
    assert Estimate(1.959964, 1, "ate").p_value == pytest.approx(0.05)


def test_any_positive_means_have_a_ratio():
    estimate = Estimate.from_arm_means([200, 300], np.diag([400, 900]), estimand="ate", scale="ratio")
    assert (estimate.value, estimate.stderr) == pytest.approx((1.5, 1.5 * np.sqrt(0.02)))
    assert estimate.e_value() == pytest.approx(1.5 + np.sqrt(0.75))
    with pytest.raises(ValueError, match="means of -2"):
        Estimate.from_arm_means([-2, 3], np.eye(2), estimand="ate", scale="ratio")
