"""Run every step of an analysis, in order."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from causalgp.errors import InputError, listing
from causalgp.estimate import check_choice, critical_value
from causalgp.gp import CMGP
from causalgp.report.analysis import Analysis, Captions
from causalgp.report.averages import Comparison, score_terms
from causalgp.report.effects import DIRECTIONS, effects_of_all_rows, spread_table
from causalgp.report.heterogeneity import check_heterogeneity
from causalgp.report.notes import collected_notes
from causalgp.report.rows import count_table, overlap_table
from causalgp.report.sensitivity import e_value_table, placebo_effect, risk_ratio
from causalgp.report.subgroups import group_effects

Result = TypeVar("Result")

_PROFILED_DRIVERS = 4
_DEFAULT_SUBGROUPS = 6


def analyze(
    data: Any,
    *,
    treatment: str,
    outcome: str,
    covariates: Sequence[str],
    treated: Any = None,
    identifiers: Sequence[str] = (),
    squares: Sequence[str] = (),
    subgroups: Sequence[str] = (),
    better: str | None = None,
    alpha: float = 0.05,
    model: CMGP | None = None,
    network: bool = False,
    captions: Captions | None = None,
    left_out: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    random_state: int = 0,
) -> Analysis:
    """Fit a CMGP and the classical estimators to a pandas or Polars frame, and check the result.

    Rows without a treatment or an outcome are left out of the fit, and counted.

    identifiers: columns to copy to effects.csv.
    squares: covariates whose squares join the regressions of the propensity methods.
    subgroups: covariates to split the effect by. The default is the main drivers.
    better: "higher" or "lower" outcomes, for the probability of benefit.
    model: an unfitted CMGP with options of your own.
    network: also fit the balancing network, which needs torch.
    left_out, notes: for the report to list: other columns with the reason, and remarks on the data.
    """
    critical_value(alpha)
    check_choice("better", better, DIRECTIONS)
    if not isinstance(random_state, Integral) or not 0 <= random_state < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to 2³² − 1; got {random_state!r}")
    data = _as_frame(data)
    _check_columns(data, [treatment, outcome, *covariates], identifiers)
    for option, names in (("squares", squares), ("subgroups", subgroups)):
        if others := [name for name in names if name not in covariates]:
            raise InputError(f"{option} must name covariates, but has {listing(others)}")
    used = data[[treatment, outcome]].notna().all(axis=1).to_numpy()
    if not used.any():
        raise InputError(f"None of the {len(data):,} rows has both {treatment!r} and {outcome!r}")
    y, t, x = data.loc[used, outcome], data.loc[used, treatment], data.loc[used, list(covariates)]

    model = CMGP(random_state=random_state) if model is None else clone(model)
    if treated is not None:
        model.set_params(treated=treated)
    with collected_notes():  # Each propensity method repeats them in its own notes.
        comparison = Comparison(y, t, x, score_terms(x, squares), model.treated, network, random_state)
    with collected_notes() as fit_notes:
        cohort = model.fit(y, t, X=x).cohort_
    drivers = model.drivers()
    divided = list(subgroups) or drivers.index[:_DEFAULT_SUBGROUPS]
    average, att, profiles, groups = group_effects(
        model, x, drivers.index[:_PROFILED_DRIVERS], divided, alpha
    )
    if not used.all():
        fit_notes.insert(0, f"Rows left out for lack of {treatment!r} or {outcome!r}: {(~used).sum():,}.")

    skipped: dict[str, str] = {}

    def attempt(name: str, step: Callable[[], Result]) -> Result | None:
        try:
            return step()
        except InputError as error:
            skipped[name] = str(error).rstrip(".") + "."
            return None

    rng, score = np.random.default_rng(random_state), comparison.score
    with collected_notes():  # What is said from here on repeats the above, or concerns a refit on a sample.
        effects = effects_of_all_rows(model, data[list(covariates)], used, alpha, better)
        fitted = {name: attempt(name, step) for name, step in comparison.steps(average, att).items()}
        return Analysis(
            model=model,
            captions=captions or Captions(),
            alpha=alpha,
            better=better,
            random_state=int(random_state),
            covariates=x,
            identifiers=data[list(identifiers)],
            squares=list(squares),
            left_out=dict(left_out or {}),
            counts=count_table(data[treatment], data[outcome], x, cohort),
            score=score,
            overlap=overlap_table(cohort.t, score, effects["outside_overlap"][used], comparison.weights),
            balance=comparison.balance(),
            average=average,
            risk_ratio=attempt("Risk ratio", lambda: risk_ratio(average)) if cohort.binary else None,
            averages=comparison.table(fitted, model.notes_, alpha),
            effects=effects,
            spread=spread_table(effects[used]),
            drivers=drivers,
            profiles=profiles,
            subgroups=groups,
            heterogeneity=attempt("Held-out check", lambda: check_heterogeneity(model, score, alpha, rng)),
            e_values=attempt("E-value", lambda: e_value_table(average, cohort.y, alpha)),
            placebo=attempt("Placebo", lambda: placebo_effect(model, score, rng)),
            skipped=skipped,
            notes=list(dict.fromkeys([*notes, *model.notes_, *fit_notes])),
        )


def _as_frame(data: Any) -> pd.DataFrame:
    frame = data.to_pandas() if hasattr(data, "to_pandas") else data
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"data must be a pandas or Polars frame; got {type(data).__name__}")
    return frame


def _check_columns(data: pd.DataFrame, modelled: list[str], identifiers: Sequence[str]) -> None:
    names = pd.Index([*modelled, *identifiers], dtype=object)
    if others := [name for name in names if not isinstance(name, str)]:
        raise InputError(f"Column names must be text, not {listing(others)}; use data.rename(columns=str)")
    if absent := [name for name in names if name not in data]:
        raise InputError(f"The data have no column {listing(absent)}")
    for labels, fault in ((names, "is given two roles"), (data[names.unique()].columns, "is there twice")):
        if labels.has_duplicates:
            raise InputError(f"Column {labels[labels.duplicated()][0]!r} {fault}")
    if len(modelled) == 2:
        raise InputError("Name at least one covariate to adjust for")
