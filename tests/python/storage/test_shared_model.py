"""A CMGP saved with rows=False."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from make_files import VERSION_1
from numpy.testing import assert_allclose

import causalgp as cg
from causalgp.terms import terms_of

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")

ROWS = 300
_rng = np.random.default_rng(0)
X = pd.DataFrame(_rng.normal(size=(ROWS, 3)), [f"patient{row}" for row in range(ROWS)], ["a", "b", "c"])
T = np.arange(ROWS) % 2
Y = np.exp(0.3 * (X.a + T * X.b + _rng.normal(size=ROWS)))
GAPS = X.assign(b=X.b.mask(np.arange(ROWS) % 5 == 0))
STUDIES = {
    "plain": ({}, {}),
    "named kernel": ({"kernel": "lmc", "inference": "approximate", "max_evaluations": 10}, {}),
    "roles": (
        {},
        {"X": GAPS, "clusters": [f"village{row % 31}" for row in range(ROWS)], "sample_weight": Y + 1},
    ),
    "censored arms": ({"control": 0}, {"T": np.arange(ROWS) % 3, "event": np.arange(ROWS) % 4 > 0}),
}


@cache
def fit(study):
    options, data = STUDIES[study]
    model = cg.CMGP(**options).fit(**{"Y": Y, "T": T, "X": X} | data)
    return model.compare(2, 1).at(1.1, "survival") if "event" in data else model


def shared(model, folder):
    model.save(folder / "shared.cgp", rows=False)
    return cg.load(folder / "shared.cgp")


@pytest.mark.parametrize("study", STUDIES)
def test_new_rows_get_the_same_answers(study, tmp_path):
    model = fit(study)
    loaded = shared(shared(model, tmp_path), tmp_path)
    pd.testing.assert_frame_equal(loaded.effect_table(GAPS[:20]), model.effect_table(GAPS[:20]))
    assert_allclose(loaded.ate_interval(X), model.ate_interval(X))
    assert_allclose(loaded.probability_best(X[:5]), model.probability_best(X[:5]))


@pytest.mark.parametrize("study", STUDIES)
def test_the_file_holds_no_row(study, tmp_path):
    def rows_found(content):
        """The most rows of which one column's value is there, as it is or standardised."""
        words = [np.frombuffer(content, "<f8", (len(content) - k) // 8, k) for k in range(8)]
        numbers = np.concatenate(words)
        numbers = np.sort(numbers[np.isfinite(numbers)])
        table = X if study == "censored arms" else X.assign(y=Y)  # Times are kept as in any survival curve.
        forms = [table, *((table - table.mean()) / table.std(ddof=ddof) for ddof in (0, 1))]
        values = np.hstack(forms)
        return (numbers.searchsorted(values + 1e-10) > numbers.searchsorted(values - 1e-10)).sum(axis=0).max()

    fit(study).save(tmp_path / "whole.cgp")
    shared(fit(study), tmp_path)
    content = (tmp_path / "shared.cgp").read_bytes()
    assert rows_found((tmp_path / "whole.cgp").read_bytes()) == ROWS
    assert rows_found(content) <= 0.1 * ROWS  # Quantiles of single columns, such as knots.
    assert b"patient" not in content and b"village" not in content


RARE = {3: "Fabry", 7: "Gaucher", 8: "Gaucher"} | dict.fromkeys(range(10, 14), "Kuru")
LABELS = GAPS.assign(
    diagnosis=[RARE.get(row, ("asthma", "gout")[row // 2 % 2]) for row in range(ROWS)],
    remark=["Mrs Smith's twin" if row == 21 else "none" for row in range(ROWS)],
    seen_by=["Dr Jones" if row == 22 else None for row in range(ROWS)],
)


@cache
def fit_labels():
    model = cg.CMGP().fit(np.log(Y) + T * np.where(LABELS.diagnosis == "gout", -2, 2), T, X=LABELS)
    assert model.policy(["diagnosis"], depth=1).depth == 1
    return model


def test_no_file_to_share_names_a_level_of_under_five_rows(tmp_path):
    shared(shared(fit_labels(), tmp_path), tmp_path)
    fit_labels().policy_.tree.save(tmp_path / "tree.cgp")
    for name in ("shared.cgp", "tree.cgp"):
        content = (tmp_path / name).read_bytes()
        assert b"asthma" in content
        assert [word for word in (*RARE.values(), "Smith", "Jones") if word.encode() in content] == []


def test_a_label_that_is_not_named_is_answered_as_the_rare_levels_are(tmp_path):
    model = fit_labels()
    loaded, named = shared(model, tmp_path), ~LABELS.diagnosis.isin(RARE.values())
    with pytest.warns(cg.CausalWarning, match="'diagnosis' has levels that this model does not name, in 7"):
        table = loaded.effect_table(LABELS)
    pd.testing.assert_frame_equal(table[named], model.effect_table(LABELS)[named])
    assert loaded.policy_.predict(LABELS).tolist() == model.policy_.predict(LABELS).tolist()

    person = LABELS.iloc[[3]]
    each = pd.concat([model.effect_table(person.assign(diagnosis=level)) for level in set(RARE.values())])
    answer = table.iloc[3]
    assert each.effect.min() < answer.effect < each.effect.max()
    assert abs(answer.effect - each.effect.mean()) < 0.1 * np.ptp(each.effect)
    assert answer.upper - answer.lower >= (each.upper - each.lower).min()


def test_a_note_names_no_rare_level():
    cohort = fit_labels().cohort_
    phrases = {term.level: term.describe(0, 0, term.recorded(cohort.x)) for term in terms_of(cohort)}
    assert phrases["gout"] == "'diagnosis' other than 'gout'"
    assert phrases["Kuru"] == "'diagnosis' other than a rare level"


def test_the_longest_times_are_not_kept(tmp_path):
    days = np.ceil(365 * Y)
    model = cg.CMGP(kernel="terms+effect").fit(days, T, X=X, event=days < days.quantile(0.8))
    fifth_longest = [days[arm == T].nlargest(5).min() for arm in (0, 1)]
    assert shared(model, tmp_path).cohort_.longest_times.tolist() == fifth_longest


@pytest.mark.parametrize(
    "call",
    ["average_effect", "effect", "effect_table", "ate", "drivers", "policy", "robust_scores", "summary"],
)
def test_calls_about_the_fitted_rows_say_that_they_are_gone(call, tmp_path):
    with pytest.raises(cg.InputError, match="saved without them"):
        getattr(shared(fit("plain"), tmp_path), call)()


def test_horizons_are_still_held_to_the_follow_up(tmp_path):
    model = fit("censored arms")
    loaded = shared(model, tmp_path)
    assert_allclose(loaded.at(1.3).effect(X), model.at(1.3).effect(X))
    pd.testing.assert_frame_equal(loaded.survival_curves([0, 1], X[:2]), model.survival_curves([0, 1], X[:2]))
    with pytest.raises(cg.InputError, match="beyond the follow-up"):
        loaded.at(Y.max() + 1)


def test_saving_leaves_the_model_whole_and_a_shared_one_can_be_fitted_again(tmp_path):
    model = fit("plain")
    again = shared(model, tmp_path).fit(Y, T, X=X)
    assert again.average_effect() == model.average_effect()


@pytest.mark.parametrize("kind", ["iptw", "neighbors", "cmgp_lmc", "cmgp_approximate"])
def test_a_model_that_is_made_of_its_rows_is_refused(kind, tmp_path):
    with pytest.raises(cg.InputError, match="rows"):
        shared(cg.load(VERSION_1 / f"{kind}.cgp"), tmp_path)
    assert not list(tmp_path.iterdir())
