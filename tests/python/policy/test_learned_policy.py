import numpy as np
import pandas as pd
import pytest

import causalgp as cg
from causalgp.policy import learn_policy


def trial(seed, rows=600, arms=("placebo", "drug")):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"age": rng.uniform(20, 80, rows), "dose": rng.normal(size=rows)})
    return x, pd.Series(rng.choice(arms, rows), name="arm"), rng.normal(size=rows)


def test_it_finds_the_rule_and_stops_at_the_depth_that_it_needs(lines):
    x, t, noise = trial(0, 3000)
    policy = learn_policy(lines(noise + (t == "drug") * (x.age - 40) / 10, t, x, treated="drug"), depth=3)
    assert (policy.depth, policy.best_arm) == (1, "drug")
    assert policy.predict(pd.DataFrame({"age": [37, 43]})).tolist() == ["placebo", "drug"]
    assert policy.leaves().arm.tolist() == ["placebo", "drug"]
    assert policy.gain.value == pytest.approx(1 / 3, abs=3 * policy.gain.stderr)
    assert "Gain over arm = drug for everyone" in str(policy)


def test_costs_and_direction_move_the_threshold(lines):
    x, t, noise = trial(1, 3000, ("none", "a", "b"))
    y = 0.1 * noise - (t == "a") * (x.age - 40) / 10 + (t == "b")
    model, ages = lines(y, t, x, control="none"), pd.DataFrame({"age": [30, 45, 55, 75]})
    assert learn_policy(model, "age", better="lower").predict(ages).tolist() == ["none", "a", "a", "a"]
    for cost in (1, {"a": 1}, [0, 1, 0]):
        policy = learn_policy(model, ["age"], cost=cost, better="lower")
        assert policy.predict(ages).tolist() == ["none", "none", "a", "a"]
    assert learn_policy(model).predict(ages).tolist() == ["b"] * 4


def test_noise_seldom_yields_a_split_and_the_gain_is_covered(lines):
    splits = covered = 0
    for seed in range(100):
        x, t, noise = trial(seed, arms=(0, 1))
        splits += learn_policy(lines(noise, t, x)).depth > 0
        policy = learn_policy(lines(noise + t * (x.dose + 0.3), t, x), depth=1)
        people = trial(1000, 5000)[0]
        truth = np.mean((policy.predict(people) - policy.best_arm) * (people.dose + 0.3))
        lower, upper = policy.gain.interval()
        covered += lower <= truth <= upper and policy.depth == 1
    assert splits <= 6
    assert covered >= 88


def test_no_row_is_valued_by_a_model_that_saw_its_cluster_and_errors_are_by_cluster(lines):
    x, t, noise = trial(2, 2000, (0, 1))
    site = np.arange(2000) % 20
    y = noise + t * (x.dose + np.random.default_rng(0).normal(size=20)[site])
    model, held_out = lines(y, t, x, clusters=site), []

    class Watched(type(model)):
        def robust_scores(self, cohort):
            assert self.cohort_.cluster_levels.intersection(cohort.cluster_levels).empty
            held_out.extend(cohort.index)
            return super().robust_scores(cohort)

    gain = learn_policy(Watched(model.cohort_), depth=1).gains[1]
    assert sorted(held_out) == list(range(2000))
    assert gain.degrees_of_freedom == pytest.approx(19)
    assert gain.stderr > 2 * learn_policy(lines(y, t, x), depth=1).gains[1].stderr


def test_the_rule_and_its_gain_are_for_the_weighted_population(lines):
    x, t, noise = trial(3, 4000, (0, 1))
    y, weights = 0.2 * noise + t * (x.age - 40) / 10, np.where(x.age < 40, 8, 1)
    policy = learn_policy(lines(y, t, x, sample_weight=weights), depth=1)
    assert policy.best_arm == 0
    assert policy.gain.value == pytest.approx(0.4, abs=0.04)


def test_small_groups_are_not_named_and_missing_evidence_is(lines):
    x, t, noise = trial(4, arms=(0, 1))
    x["site"] = ["Tiny clinic"] * 3 + ["north", "south", "west"] * 199
    t[:3] = [0, 1, 1]
    helped = x.site.isin(["Tiny clinic", "north"])
    policy = learn_policy(lines(0.1 * noise + t * (helped - 0.5), t, x), ["site"])
    assert "Tiny" not in str(policy)
    assert "site is north or a rare level" in str(policy)
    assert (policy.predict(x) == helped).all()

    t = t.where(x.age > 40, 1)
    policy = learn_policy(lines(0.1 * noise + t * (x.age - 38), t, x[["age"]]))
    assert "rule 1 had arm = 0" in policy.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["agee"]}, "no covariate 'agee'; it has 'age', 'dose'"),
        ({"columns": ["dose"]}, "'dose' came in W"),
        ({"columns": []}, "at least one column"),
        ({"better": "more"}, "better must be"),
        ({"depth": 2.5}, "depth must be"),
        ({"cost": {"pill": 1}}, "names 'pill'"),
        ({"cost": [1, 2, 3]}, "one for each of the arms"),
        ({"cost": np.nan}, "finite number"),
    ],
)
def test_bad_options_are_refused_by_cause(lines, options, message):
    x, t, noise = trial(5)
    with pytest.raises(cg.InputError, match=message):
        learn_policy(lines(noise, t, x[["age"]], x[["dose"]], treated="drug"), **options)


def test_an_arm_too_small_to_hold_out_is_refused(lines):
    x, _, noise = trial(6)
    with pytest.raises(cg.InputError, match="at least 5 rows; T = 1 has 4"):
        learn_policy(lines(noise, (x.index < 4).astype(int), x))
