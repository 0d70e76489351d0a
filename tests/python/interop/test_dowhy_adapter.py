import numpy as np
import pandas as pd
import pytest
from dowhy import CausalModel
from dowhy.causal_estimators.econml import Econml
from numpy.testing import assert_allclose

import causalgp as cg
from causalgp.interop import DOWHY_METHOD

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")


class Analysis:
    def __init__(self, data, modifiers=("x",)):
        self.model = CausalModel(
            data.drop(columns="effect"), "t", "y", common_causes=["w"], effect_modifiers=list(modifiers)
        )
        self.estimand = self.model.identify_effect(proceed_when_unidentifiable=True)

    def estimate(self, estimator=None, params=None, **options):
        method_params = {"estimator": estimator, **(params or {})}
        return self.model.estimate_effect(self.estimand, DOWHY_METHOD, method_params=method_params, **options)

    def refute(self, estimate, method, **options):
        return self.model.refute_estimate(self.estimand, estimate, method, num_simulations=2, **options)


@pytest.fixture(scope="module")
def analysis(confounded):
    return Analysis(confounded)


def test_each_estimand_is_the_one_asked_for(analysis, confounded):
    effect, treated = confounded.effect, confounded.t == 1
    truth = {"ate": effect.mean(), "att": effect[treated].mean(), "atc": effect[~treated].mean()}
    assert truth["att"] - truth["ate"] > 0.3
    for units, value in truth.items():
        estimate = analysis.estimate(target_units=units, fit_estimator=units == "ate")
        assert estimate.value == pytest.approx(value, abs=0.12)
        assert estimate.params["causalgp_estimate"].estimand == units


@pytest.mark.parametrize("kind", [cg.IPTW, cg.AIPW, cg.Stratification, cg.PropensityMatching])
def test_the_att_and_its_uncertainty_are_the_estimators_own(analysis, confounded, kind):
    own = kind(estimand="att").fit(confounded.y, confounded.t, X=confounded[["x", "w"]]).average_effect()
    estimate = analysis.estimate(
        kind(), target_units="att", confidence_intervals=True, test_significance=True
    )
    assert (estimate.value, estimate.get_standard_error()) == pytest.approx((own.value, own.stderr))
    assert estimate.get_confidence_intervals(0.9) == pytest.approx(own.interval(0.1))
    p_value = estimate.test_stat_significance()["p_value"]
    assert own.interval(p_value)[0] == pytest.approx(0, abs=1e-6)
    assert kind.__name__ in str(estimate)


def test_subsets_new_rows_and_conditional_effects(analysis, confounded):
    subset = analysis.estimate(target_units=lambda rows: rows.x > 0)
    assert subset.value == pytest.approx(confounded.effect[confounded.x > 0].mean(), abs=0.15)
    by_quantile = confounded.effect.groupby(pd.qcut(confounded.x, 3), observed=True).mean()
    assert_allclose(subset.estimate_conditional_effects(num_quantiles=3), by_quantile, atol=0.2)
    rows = pd.DataFrame({"x": [0.0, 1.0]})
    assert_allclose(subset.estimator.effect(rows), [2, 3], atol=0.35)
    assert_allclose(subset.estimator.effect(rows.assign(w=1.0)), [3, 4], atol=0.25)
    new = analysis.estimate(target_units=rows, fit_estimator=False)
    lower, upper = new.get_confidence_intervals()
    assert lower < 2.5 < upper < lower + 1


@pytest.mark.parametrize(
    ("name", "options"), [("CMGP", {"kernel": "rbf", "max_evaluations": 15}), ("AIPW", {})]
)
def test_refuters_refit_on_their_own_data(analysis, name, options):
    estimate = analysis.estimate(getattr(cg, name)(**options), target_units="att")
    placebo = analysis.refute(
        estimate, "placebo_treatment_refuter", placebo_type="permute", random_state=np.random.RandomState(0)
    )
    assert abs(placebo.new_effect) < 0.6 < 2 < estimate.value
    for method in ("random_common_cause", "data_subset_refuter"):
        refuted = analysis.refute(estimate, method, random_state=np.random.RandomState(0))
        assert 0 < abs(refuted.new_effect - estimate.value) < 0.25


def test_labelled_treatments_text_and_gaps(confounded):
    data = confounded.assign(
        t=np.where(confounded.t, "drug", "placebo"),
        x=np.where(confounded.x > 0, "old", "young"),
        w=confounded.w.mask(confounded.index % 30 == 0),
    )
    own = cg.AIPW(treated="drug").fit(data.y, data.t, X=data[["x", "w"]]).average_effect()
    analysis = Analysis(data)
    assert analysis.estimate(cg.AIPW(), treatment_value="drug", control_value="placebo").value == own.value
    with pytest.raises(cg.InputError, match="treatment_value=1 is not a value of 't'"):
        analysis.estimate(cg.AIPW())


def test_requests_that_cannot_be_met_are_refused(analysis):
    with pytest.raises(cg.InputError, match="target_units"):
        analysis.estimate(cg.IPTW(), target_units="everyone")
    with pytest.raises(cg.InputError, match="'estimater', which would be ignored"):
        analysis.estimate(params={"estimater": cg.IPTW()})
    with pytest.raises(cg.InputError, match="score must name a column"):
        analysis.estimate(cg.IPTW(), {"fit_params": {"score": np.full(300, 0.5)}})
    with pytest.raises(cg.InputError, match="no individual effects"):
        analysis.estimate(cg.IPTW(), target_units=pd.DataFrame({"x": [0.0]}))
    with pytest.raises(cg.InputError, match="are both 1"):
        analysis.estimate(cg.IPTW(), control_value=1)


def test_the_estimator_may_be_under_init_params(analysis):
    estimate = analysis.estimate(params={"init_params": {"estimator": cg.IPTW()}})
    assert estimate.value == analysis.estimate(cg.IPTW()).value


def test_named_columns_follow_the_rows_through_bootstraps_and_refuters(confounded):
    data = confounded.assign(p=np.where(confounded.t, 0.8, 0.2))  # No fitted score comes near it.
    analysis = Analysis(data)
    estimate = analysis.estimate(cg.IPTW(), {"fit_params": {"score": "p"}})
    assert estimate.value == cg.IPTW().fit(data.y, data.t, score=data.p).average_effect().value
    assert estimate.value > analysis.estimate(cg.IPTW()).value + 1
    np.random.seed(0)  # noqa: NPY002  DoWhy resamples with the global generator.
    estimate.get_confidence_intervals(method="bootstrap", num_simulations=20)
    assert estimate.estimator._bootstrap_estimates.estimates.mean() == pytest.approx(estimate.value, abs=0.3)
    refuted = analysis.refute(estimate, "data_subset_refuter", random_state=np.random.RandomState(0))
    assert refuted.new_effect == pytest.approx(estimate.value, abs=0.3)


def test_censoring_clusters_weights_and_a_pair_of_several_arms(confounded):
    rows = np.arange(300)
    data = confounded.assign(
        y=np.exp(confounded.y / 8),
        t=np.array(["a", "b", "c"])[rows % 3],
        died=rows % 7 > 0,
        site=rows % 40,
        n=1 + rows % 2,
    )
    names = {"event": "died", "clusters": "site", "sample_weight": "n"}
    own = cg.IPTW(control="b").fit(
        data.y, data.t, X=data[["x", "w"]], **{k: data[v] for k, v in names.items()}
    )
    expected = own.compare("c", "b").at(1.2, measure="survival").average_effect()
    params = {"fit_params": names, "horizon": 1.2, "measure": "survival"}
    estimate = Analysis(data).estimate(cg.IPTW(), params, treatment_value="c", control_value="b")
    assert (estimate.value, estimate.get_standard_error()) == pytest.approx((expected.value, expected.stderr))
    with pytest.raises(cg.InputError, match="does not allow for `clusters`"):
        estimate.get_confidence_intervals(method="bootstrap")


def test_an_estimator_option_is_not_silently_overridden(analysis):
    with pytest.raises(cg.InputError, match="treated=0"):
        analysis.estimate(cg.IPTW(treated=0))


@pytest.mark.parametrize("modifiers", [(), ("x",)])
def test_dowhys_econml_wrapper_gets_the_adjusted_ate(confounded, modifiers):
    estimand = Analysis(confounded, modifiers).estimand
    estimand.set_identifier_method("backdoor")
    wrapper = Econml(estimand, cg.CMGP(random_state=0)).fit(confounded, list(modifiers))
    estimate = wrapper.estimate_effect(confounded)
    assert estimate.value == pytest.approx(confounded.effect.mean(), abs=0.2)
