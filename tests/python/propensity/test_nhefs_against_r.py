"""Headline values from R 4.5.3 (MatchIt 4.7.2, Matching 4.10, optmatch 0.10.8, sandwich 3.1) on NHEFS."""

import pytest

import causalgp as cg

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")


@pytest.fixture(scope="module")
def nhefs():
    """The model of Hernán and Robins's Program 12.2."""
    study = cg.datasets.load_nhefs()
    squares = {f"{name}_sq": study[name] ** 2 for name in ("age", "smokeintensity", "smokeyrs", "wt71")}
    return {
        "Y": study["wt82_71"],
        "T": study["qsmk"],
        "X": study[cg.datasets.NHEFS_COVARIATES].assign(**squares),
    }


def shared_ties(estimand, **options):
    return cg.PropensityMatching(
        estimand, distance="score", replace=True, caliper=None, ties="share", **options
    )


@pytest.mark.parametrize(
    ("estimator", "value", "stderr"),
    [
        (cg.PropensityMatching(), 3.43228776, 0.54239486),
        (cg.PropensityMatching(caliper=None), 3.47825268, 0.55111330),
        (cg.PropensityMatching(distance="score"), 3.48358519, 0.54094211),
        (cg.PropensityMatching(ratio=2), 3.49714624, 0.50398563),
        (cg.PropensityMatching(distance="mahalanobis", order="data"), 3.18612461, 0.54749825),
        (cg.PropensityMatching(distance="mahalanobis", method="optimal"), 3.20578533, 0.55243086),
        (shared_ties("att"), 3.34955836, 0.68612816),
        (shared_ties("ate"), 3.34784074, 0.58744204),
        (shared_ties("att", ratio=2, variance="constant"), 3.40844058, 0.59452568),
        (cg.Stratification(), 3.39265553, 0.49540720),
        (cg.Stratification(estimand="att"), 3.26960070, 0.50108423),
        (cg.IPTW(), 3.44053543, 0.48707261),
        (cg.IPTW("att"), 3.33625791, 0.49095912),
        (cg.IPTW("ato"), 3.46114856, 0.46750043),
        (cg.CovariateAdjustment(), 3.45426254, 0.46692904),
        (cg.AIPW(), 3.37326463, 0.48015732),
        (cg.AIPW("att"), 3.36541691, 0.48697160),
    ],
    ids=lambda item: repr(item)[:70],
)
def test_estimate_and_standard_error(nhefs, estimator, value, stderr):
    effect = estimator.fit(**nhefs).average_effect()
    assert (effect.value, effect.stderr) == pytest.approx((value, stderr), rel=1e-6)


@pytest.mark.parametrize(
    ("options", "pairs", "total"),
    [
        ({}, 393, 2.99505809),
        ({"ratio": 2}, 721, 8.97251062),
        ({"distance": "score", "caliper": None, "exact": "sex"}, 403, 2.75092988),
        ({"distance": "score", "caliper": None, "method": "optimal"}, 403, 2.45465137),
        ({"distance": "mahalanobis", "replace": True}, 403, 768.209909),
    ],
)
def test_pairs_and_total_distance(nhefs, options, pairs, total):
    matches = cg.match(nhefs["T"], X=nhefs["X"], **options)
    assert len(matches.pairs) == pairs
    assert matches.distances.sum() == pytest.approx(total, rel=1e-6)


def test_the_default_caliper_is_reported(nhefs):
    matches = cg.match(nhefs["T"], X=nhefs["X"])
    assert matches.caliper == pytest.approx(0.126170957, rel=1e-6)
    assert "The caliper is 0.1262 on the logit of the score (0.2 SD)." in matches.notes


def test_weights_taken_as_known_give_the_books_interval(nhefs):
    fitted = cg.IPTW().fit(**nhefs)
    assert fitted.effective_sample_size_ == pytest.approx({"treated": 325.974729, "control": 1128.60986})
    effect = cg.IPTW().fit(**nhefs, score=fitted.score_).average_effect()
    assert effect.stderr == pytest.approx(0.52549355, rel=1e-6)
    assert effect.interval() == pytest.approx((2.4, 4.5), abs=0.05)


def test_balance_before(nhefs):
    expected = {
        "sex=female": -0.16026264,
        "sex=male": 0.16026264,
        "age": 0.28198091,
        "exercise=much": -0.12374379,
    }
    smd = cg.balance(nhefs["T"], X=nhefs["X"])["smd"]
    assert smd[list(expected)].to_dict() == pytest.approx(expected, rel=1e-6)
