import numpy as np
import pytest

import causalgp as cg
from causalgp.datasets import draw_scenario

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")


@pytest.mark.parametrize("design", ["visits", "crossing_hazards", "within_clusters", "survey", "random_gaps"])
def test_each_kind_of_study_gets_a_useful_tree_and_the_right_line(design):
    sample = draw_scenario(design, 1500)
    model = cg.CMGP().fit(sample.y, sample.t, X=sample.x, **sample.keywords)
    model = model if sample.horizon is None else model.at(sample.horizon)
    weights, cost = sample.keywords.get("sample_weight"), np.median(sample.effect)
    policy = model.policy(depth=1, cost=cost)
    net = sample.effect - cost
    best = cg.PolicyTree(1).fit(np.column_stack([0 * net, net]), X=sample.x, sample_weight=weights)
    possible = np.average((best.predict(sample.x) - policy.best_arm) * net, weights=weights)
    assert policy.gains[1].value == pytest.approx(possible, abs=3.5 * policy.gains[1].stderr)

    slope = model.linear_projection(sample.effect).iloc[1]
    assert slope.estimate == pytest.approx(1, abs=3.5 * slope.stderr)
    assert slope.lower > 0


def test_a_rule_for_several_arms_is_saved_with_its_model_and_forgotten_at_a_new_fit(tmp_path):
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(450, 2)), rng.choice(["none", "low", "high"], 450)
    y = 0.3 * rng.normal(size=450) + np.where(x[:, 0] > 0, t == "high", t == "low")
    model = cg.CMGP(control="none").fit(y, t, X=x)
    policy = model.policy(depth=3)
    assert policy.depth == 1
    assert policy.predict([[-1, 0], [1, 0]]).tolist() == ["low", "high"]
    assert model.compare("high", "none").policy(cost=0.5).predict([[-1, 0], [1, 0]]).tolist() == [
        "none",
        "high",
    ]

    model.save(tmp_path / "model.cgp")
    loaded = cg.load(tmp_path / "model.cgp").policy_
    assert (str(loaded), loaded.gain) == (str(policy), policy.gain)
    assert (loaded.predict(x) == policy.predict(x)).all()
    assert model.fit(-y, t, X=x).policy_ is None
