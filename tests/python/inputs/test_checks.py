import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causalgp.errors import InputError
from causalgp.inputs import make_cohort
from causalgp.inputs.events import as_event
from causalgp.inputs.leakage import check_predictors
from causalgp.inputs.repeats import find_repeats
from causalgp.inputs.strays import find_strays

ROUND_ANSWERS = np.array([1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000, 5000, 10000])
HONEST = {
    "costs": lambda rng, n: rng.lognormal(5, 2.5, n).round(),
    "pareto": lambda rng, n: rng.pareto(1, n),
    "visits": lambda rng, n: rng.negative_binomial(0.3, 0.1, n),
    "rare counts": lambda rng, n: rng.poisson(0.05, n),
    "mostly zero": lambda rng, n: (rng.random(n) < 0.02) * rng.lognormal(5, 1.2, n),
    "assets": lambda rng, n: rng.lognormal(2, 1.7, n) * rng.choice([-0.2, 0, 1], n, p=[0.25, 0.1, 0.65]),
    "round answers": lambda rng, n: ROUND_ANSWERS[ROUND_ANSWERS[:-1].searchsorted(rng.lognormal(3, 1.2, n))],
    "stages": lambda rng, n: rng.choice([1, 2, 3, 4], n, p=[0.02, 0.11, 0.83, 0.04]),
    "two waves": lambda rng, n: rng.choice([1990, 1991, 2010, 2011], n),
}


@pytest.mark.parametrize("draw", HONEST.values(), ids=HONEST)
def test_honest_tails_have_no_strays(draw):
    rng = np.random.default_rng(0)
    stops = [len(find_strays(draw(rng, n).astype(float))) > 0 for n in (100, 500, 3000) for _ in range(30)]
    assert sum(stops) <= 1


@pytest.mark.parametrize(
    ("draw", "strays"),
    [
        (lambda rng: rng.integers(0, 2, 300), [9]),
        (lambda rng: rng.integers(1, 6, 300), [7, 9] * 6),
        (lambda rng: rng.integers(0, 11, 300), [-99, 77, 88] * 5),
        (lambda rng: rng.integers(18, 86, 300), [7777] * 90),
        (lambda rng: rng.integers(18, 86, 300), [-9] * 12),
        (lambda rng: rng.integers(18, 86, 300), [1950, 1965]),
        (lambda rng: rng.normal(75, 13, 300), [750]),
        (lambda rng: rng.normal(170, 9, 300), [1.72, 1.8]),
        (lambda rng: rng.lognormal(10, 0.8, 300), [9_999_999] * 4),
    ],
)
def test_codes_and_slips_are_found(draw, strays):
    values = np.concatenate([draw(np.random.default_rng(1)), strays, [np.nan]])
    assert find_strays(values).tolist() == sorted(set(strays))


def test_a_slip_that_cannot_move_the_answer_passes():
    assert not len(find_strays(np.append(np.random.default_rng(0).normal(50, 10, 100_000), 500)))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.floats(-1e90, 1e90) | st.integers(-9, 9).map(float) | st.just(np.nan), max_size=60))
def test_strays_are_a_minority_of_any_column_in_any_order(values):
    strays = find_strays(np.array(values))
    assert np.isin(strays, values).all()
    assert np.isin(values, strays).sum() <= max(len(values) - 2, 0)
    np.testing.assert_array_equal(find_strays(np.array(values[::-1])), strays)


def people(n, binary=False):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"t": rng.integers(0, 2, n), "age": rng.integers(20, 80, n), "sex": rng.integers(0, 2, n)}
    )
    y = frame.age / 10 + frame.t + rng.normal(size=n)
    return frame.assign(y=(y > 7).astype(float) if binary else y.round(2))


@pytest.mark.parametrize(("binary", "copies"), [(False, 400), (False, 60), (True, 400)])
def test_repeated_rows_are_found(binary, copies):
    frame = people(400, binary)
    repeats = find_repeats(table := pd.concat([frame, frame.head(copies)], ignore_index=True))
    assert repeats.index.tolist() == table.index[table.duplicated()].tolist()
    np.testing.assert_array_equal(table.loc[repeats.index], table.loc[repeats])


@pytest.mark.parametrize("n", [30, 400, 20_000])
@pytest.mark.parametrize("binary", [False, True])
def test_chance_repeats_pass(n, binary):
    frame = people(n, binary)
    assert find_repeats(frame).empty
    assert find_repeats(frame.drop(columns="age")).empty
    assert find_repeats(
        frame.assign(place=np.sqrt(frame.age), y=frame.y.clip(lower=frame.y.quantile(0.9)))
    ).empty


def cohort_with(frame, **covariates):
    return make_cohort(frame.y, frame.t, frame[["age", "sex"]].assign(**covariates))


COPIES = {
    "other units": lambda y: (2.2046 * y).round(2),
    "coarser": lambda y: (2 * y).round(),
    "falling": lambda y: np.exp(-y),
    "with gaps": lambda y: y.mask(y.index % 3 == 0),
}


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
@pytest.mark.parametrize("n", [60, 5000])
def test_the_outcome_again_is_refused(copy, n):
    frame = people(n)
    with pytest.raises(InputError, match="'copy' is the outcome 'y' again"):
        cohort_with(frame, copy=copy(frame.y))


def test_a_rare_event_again_is_refused_in_any_form():
    frame = people(20_000).assign(y=(np.arange(20_000) % 997 == 5).astype(float))
    with pytest.raises(InputError, match="Leave 'status' out"):
        cohort_with(frame, status=frame.y.map({0: "alive", 1: "dead"}))
    with pytest.raises(InputError, match="Leave 'died_at' out"):
        cohort_with(frame, died_at=frame.age.where(frame.y == 1))
    with pytest.raises(InputError, match="'dead' is the event again"):
        make_cohort(frame.age, frame.t, {"dead": frame.y}, event=frame.y)


def test_an_outcome_with_little_noise_is_not_a_copy():
    frame = people(300)
    for y in (100 * frame.age + frame.t, 100 * frame.age + frame.t + 0.01 * frame.y):
        assert len(cohort_with(frame.assign(y=y))) == 300


def test_implausible_predictors_are_named_and_strong_ones_are_not():
    frame, noise = people(3000), np.random.default_rng(1).normal(size=(3, 3000))
    cohort = cohort_with(
        frame, low=frame.y < 2.5, remeasured=frame.y + 0.2 * noise[0], baseline=frame.y + noise[1]
    )
    assert [caution.split("'")[1] for caution in check_predictors(cohort)] == ["low", "remeasured"]
    sites = pd.Categorical(np.arange(3000) % 150)
    assert check_predictors(cohort_with(frame.assign(y=noise[2] > 2.3), site=sites)) == []


def test_covariates_that_add_up_to_the_outcome_are_refused():
    frame = people(300)
    before = np.random.default_rng(1).normal(70, 10, 300)
    with pytest.raises(InputError, match="'before', 'after' add up to the outcome 'y'"):
        check_predictors(cohort_with(frame, before=before.round(1), after=(before + frame.y).round(1)))
    assert check_predictors(cohort_with(frame.assign(y=before - frame.age + frame.t), before=before)) == []


def test_rounding_noise_does_not_hide_zeros():
    zero = 16.0**-65
    cohort = make_cohort([zero, 1, 1, zero], [zero, 1, 0, 1], None)
    assert (cohort.binary, cohort.levels) == (True, (0, 1))


def test_two_values_in_any_spelling_ask_which_is_the_event():
    status = pd.Series(["dead", "alive", None, "Dead "], name="status")
    with pytest.raises(InputError, match="Say which is the event with event_value="):
        as_event(status)
    np.testing.assert_array_equal(as_event(status, "DEAD"), [1, 0, np.nan, 1])
