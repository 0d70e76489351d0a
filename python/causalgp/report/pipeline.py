"""Run every step of an analysis, in order."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from causalgp.errors import RowError, require
from causalgp.gp import CMGP
from causalgp.inputs import check_horizon, make_cohort
from causalgp.inputs.leakage import check_predictors
from causalgp.report.analysis import Analysis
from causalgp.report.averages import Methods, leading_covariates, refuse_separation
from causalgp.report.balance import first_table
from causalgp.report.cautions import has_poor_overlap
from causalgp.report.comparing import Compared, Comparer
from causalgp.report.effects import side_by_side
from causalgp.report.measure import measure_of
from causalgp.report.notes import Attempts, collected_notes, without_foreign_advice
from causalgp.report.population import Population
from causalgp.report.privacy import redactor, showable
from causalgp.report.question import Captions, Question
from causalgp.report.rows import arm_table, count_table
from causalgp.report.rule import learn_rule
from causalgp.report.sample import Sample
from causalgp.report.survival import survival_tables
from causalgp.report.units import counted


def analyze(
    data: Any,
    *,
    treatment: str,
    outcome: str,
    covariates: Sequence[str],
    treated: Any = None,
    control: Any = None,
    event: str | None = None,
    event_value: Any = None,
    horizon: float | None = None,
    measure: str | None = None,
    exposure: str | None = None,
    clusters: str | None = None,
    weights: str | None = None,
    probability: str | float | None = None,
    estimand: str = "ate",
    trim: float | None = None,
    identifiers: Sequence[str] = (),
    squares: Sequence[str] = (),
    subgroups: Sequence[str] = (),
    better: str | None = None,
    policy: Sequence[str] = (),
    cost: float = 0.0,
    alpha: float = 0.05,
    model: CMGP | None = None,
    network: bool = False,
    captions: Captions | None = None,
    labels: Mapping[str, str] | None = None,
    left_out: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    reword: Callable[[str], str] = str,
    random_state: int = 0,
) -> Analysis:
    """Fit a CMGP and the classical estimators to a pandas or Polars frame, and check the result.

    Rows without a treatment or an outcome are left out of the fit, and counted. Those that lack only the
    outcome still belong to the population that the answer is about.

    control: the arm that each other arm is compared with. Naming it allows more than two.
    event: the column that says whether the time `outcome` ended in the event or was censored.
    event_value: which of two values of `event`, or else of `outcome`, is the event, unless it is 1 or yes.
    horizon, measure: as for `CMGP.at`.
    exposure, clusters, weights: columns for `CMGP.fit`; `weights` are sampling weights.
    probability: the known chance of treatment, as a number or a column.
    estimand: the answer is the average over all rows ("ate"), the treated ("att") or the controls ("atc").
    trim: leave out the rows whose chance of some arm is under this, and analyse the rest afresh.
    identifiers: columns to copy to effects.csv.
    squares: covariates whose squares join the regressions of the propensity methods.
    subgroups: covariates to split the effect by. The default is the main drivers.
    better: "higher" or "lower" outcomes, for the probability of benefit and the treatment rule.
    policy, cost: the covariates that the rule may use, and what treating costs in the effect's units.
    model: an unfitted CMGP with options of your own. Inference is approximate unless it says "exact".
    network: also fit the balancing network, which needs torch.
    labels: a description to show for each of these columns.
    left_out, notes: for the report to list: other columns with the reason, and remarks on the data.
    reword: rewrites each note. The command puts its flags in place of the options' names.
    """
    question = Question(
        treatment=treatment,
        outcome=outcome,
        covariates=list(covariates),
        event=event,
        exposure=exposure,
        clusters=clusters,
        weights=weights,
        probability=probability,
        identifiers=list(identifiers),
        event_value=event_value,
        estimand=estimand,
        trim=trim,
        horizon=horizon,
        measure=measure,
        squares=list(squares),
        subgroups=list(subgroups),
        better=better,
        policy=list(policy),
        cost=cost,
        network=network,
        alpha=alpha,
        random_state=random_state,
        captions=captions or Captions(),
        labels=dict(labels or {}),
        left_out=dict(left_out or {}),
        reword=reword,
    )
    if network:
        require("torch", "torch")
    model = CMGP(random_state=random_state) if model is None else clone(model)
    model.set_params(
        **{name: arm for name, arm in (("treated", treated), ("control", control)) if arm is not None}
    )
    if model.inference == "auto":  # An exact model is made of its rows, so its file could not be shared.
        model.set_params(inference="approximate")
    sample = Sample.of(data, question, {"treated": model.treated, "control": model.control}, model.outcome)
    # What is said outside the final fit repeats its notes, or concerns a refit on some of the rows.
    with collected_notes():
        if trim is not None:
            sample = sample.trimmed_by(_population_scores(sample, model))
        return _analysis(sample, model, notes)


def _fit(model: CMGP, sample: Sample) -> CMGP:
    return model.fit(**sample.arguments(sample.used), X=sample.covariates[sample.used])


def _population_scores(sample: Sample, model: CMGP) -> np.ndarray:
    if (known := sample.known_probability) is not None:
        return np.column_stack([1 - known, known])[sample.population]
    return _fit(clone(model), sample).propensity(sample.recognised(sample.population))


def _check_before_fitting(sample: Sample) -> tuple[list[str], list[str]]:
    """Refuse what would otherwise fail after a long fit.

    Returns the covariates for the classical methods, and cautions about any covariate.
    """
    cohort = make_cohort(**sample.arguments(sample.used), X=sample.covariates[sample.used], **sample.arms)
    if sample.question.event:
        check_horizon(cohort, sample.question.horizon)
    leading = leading_covariates(cohort, sample.question.squares)
    try:
        refuse_separation(sample, leading)
    except RowError as error:  # It bars the methods that use a linear score, but not the Gaussian process.
        return leading, [f"{error.finding} Check that it is no slip.", *check_predictors(cohort)]
    return leading, check_predictors(cohort)


def _analysis(sample: Sample, model: CMGP, remarks: Sequence[str]) -> Analysis:
    question, covariates = sample.question, sample.covariates[sample.used]
    leading, warnings = _check_before_fitting(sample)
    with collected_notes() as fit_warnings:
        _fit(model, sample)
    if question.event:
        model = model.at(question.horizon, question.measure or "restricted_mean")

    def at_horizon(estimator: Any) -> Any:
        return estimator.at(model.horizon_, measure=model.measure_) if question.event else estimator

    redact = redactor(sample.covariates, sample.used)

    def tell(message: str) -> str:
        return question.reword(without_foreign_advice(redact(message)))

    shown, attempt = showable(covariates), Attempts(tell)
    cohort, measure, population = model.cohort_, measure_of(model, question), Population(sample, model)
    methods = Methods(sample, leading, population.weights, at_horizon)
    comparer = Comparer(sample, model, measure, population, methods, shown, tell)
    compared = [comparer.compare(arm) for arm in range(1, len(cohort.levels))]
    comparisons = [comparison for comparison, _ in compared]

    # The fit's warnings name the regions that lack an arm. While those are small, they are only notes.
    if any(map(has_poor_overlap, comparisons)):
        warnings += fit_warnings
    notes = [*remarks, *_exclusions(sample), *model.notes_, *fit_warnings, *warnings]

    effects, rule = side_by_side({each.treated: each.effects for each in comparisons}), None
    if question.better:
        drivers = [each.drivers[each.drivers.index.isin(shown.columns)] for each in comparisons]
        rule = attempt("Treatment rule", partial(learn_rule, model, question, drivers, tell))
    if model.policy_ is not None:
        arms = pd.Series(model.policy_.predict(sample.recognised(np.ones_like(sample.used))), dtype=object)
        predicted = comparisons[0].effects["effect"].notna().to_numpy()
        effects.insert(len(effects.columns) - 1, "recommended", arms.where(predicted).to_numpy())

    weighting, adjusting_weights = _weights_for_all_arms(compared, cohort.arm)
    return Analysis(
        question=question,
        measure=measure,
        model=model,
        covariates=covariates,
        classical_covariates=leading,
        withheld=[name for name in covariates if name not in shown],
        identifiers=sample.data[list(question.identifiers)],
        counts=count_table(sample, cohort),
        arms=arm_table(sample, cohort),
        table_one=first_table(cohort, shown, adjusting_weights, question.labels),
        table_one_weighting=weighting,
        comparisons=comparisons,
        effects=effects,
        survival=None if model.horizon_ is None else survival_tables(model, model.horizon_, question.alpha),
        rule=rule,
        skipped=attempt.skipped | (comparisons[0].skipped if len(comparisons) == 1 else {}),
        notes=list(dict.fromkeys(map(tell, notes))),
        warnings=list(map(tell, warnings)),
    )


def _weights_for_all_arms(
    compared: Sequence[Compared], arms: np.ndarray
) -> tuple[str | None, np.ndarray | None]:
    """The estimand and the weights of the first comparison, unless they leave an arm out."""
    weighting = compared[0].weighting
    if weighting is None or weighting.weights is None or not np.bincount(arms, weighting.weights).all():
        return None, None
    return weighting.estimand, weighting.weights


def _exclusions(sample: Sample) -> list[str]:
    question = sample.question
    reasons = {
        f"Left out for lack of {question.treatment!r}": ~sample.assigned,
        f"Left out by trim={question.trim}": sample.trimmed,
        "Left out of the fit for lack of an outcome, but counted in the average effect": ~sample.observed,
    }
    return [f"{reason}: {counted(rows.sum(), 'row')}." for reason, rows in reasons.items() if rows.any()]
