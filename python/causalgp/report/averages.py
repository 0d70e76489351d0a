"""The average effect by the classical methods, and the weights under which they compare the arms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from causalgp import propensity
from causalgp.errors import InputError
from causalgp.estimate import Estimate
from causalgp.inputs import Cohort, make_cohort
from causalgp.propensity.groundwork import Groundwork
from causalgp.report.effects import estimate_row
from causalgp.report.sample import Sample

GP = "Gaussian process"
DOUBLY_ROBUST = "Doubly robust (AIPW)"
WEIGHTING = "Weighting (IPTW)"
OVERLAP_WEIGHTING = "Overlap weighting"
MATCHING = "Propensity matching"
NO_ESTIMAND = "none"

_CERTAIN = 1e-6  # A score this near 0 or 1 has no counterpart in the other arm.
_MOST_COVARIATES = 120
_LEAST_COVERED = 0.95
_MOST_ROWS_FOR_NEIGHBOURS = 20_000
_MOST_COVARIATES_FOR_NEIGHBOURS = 30


class Result(NamedTuple):
    method: str
    estimand: str
    estimate: Estimate
    passed: bool = True  # Its own checks, and it kept enough rows to be about the same population.
    weights: np.ndarray | None = None  # Of each analysed row.
    hazard_ratio: Estimate | None = None


type Step = Callable[[], Result]


def score_terms(covariates: pd.DataFrame, squares: Sequence[str]) -> pd.DataFrame:
    """The covariates and the chosen squares. Centring conditions a square without changing the model."""
    terms = covariates.copy()
    for name in squares:
        label = f"{name}²"
        while label in terms:
            label += "′"
        terms[label] = (covariates[name] - covariates[name].mean()) ** 2
    return terms


def leading_covariates(cohort: Cohort, required: Sequence[str]) -> list[str]:
    """All the covariates or, of very many, the `required` and those most correlated with the arm and outcome.

    Unpenalised regressions on hundreds of columns fit noise, and their time is cubic.
    """
    names = [column.name for column in cohort.encoding.columns]
    if len(names) <= _MOST_COVARIATES:
        return names
    responses = [cohort.y, *([] if cohort.event is None else [cohort.event])]
    targets = scale(np.column_stack([*responses, cohort.arm[:, None] == np.arange(1, len(cohort.levels))]))
    variances = cohort.x.var(axis=0)
    strength = np.square(targets.T @ cohort.x).sum(axis=0) / np.where(variances > 0, variances, np.inf)
    leading = pd.Series(strength).groupby(np.array(cohort.encoding.sources)).max().nlargest(_MOST_COVARIATES)
    return [name for name in names if name in leading or name in required]


def refuse_separation(sample: Sample, names: list[str]) -> None:
    """Raise, before any long fit, if these covariates decide every row's arm."""
    if sample.known_probability is None:
        treatment, question = sample.arguments(sample.used)["T"], sample.question
        terms = score_terms(sample.covariates.loc[sample.used, names], question.squares)
        propensity.propensity_score(treatment, X=terms, **sample.arms, random_state=question.random_state)


@dataclass(eq=False)
class Methods:
    """The estimators beside the Gaussian process.

    With several arms, only those with a multinomial score can give the ATE of the whole population. The
    other estimands concern a pair's own rows.
    """

    sample: Sample
    names: list[str]  # Of the covariates to adjust for.
    population_weights: np.ndarray | None
    at_horizon: Callable[[Any], Any]

    def __post_init__(self) -> None:
        sample = self.sample
        self._arms, self._levels = sample.design.arm[sample.observed], sample.design.levels
        self._covariates = sample.covariates.loc[sample.used, self.names]
        self._terms = score_terms(self._covariates, sample.question.squares)
        self._joint_fits: dict[type, Any] = {}
        self._last_pair: dict[int, Groundwork] = {}  # By its treated arm.

    def steps(self, arm: int, estimand: str) -> Iterator[tuple[str, Step]]:
        """Each method's name and computation, for `arm` against the control."""
        two_arms, question = len(self._levels) == 2, self.sample.question
        by_score = self._by_score if two_arms or estimand != "ate" else self._by_multinomial_score
        steps: dict[str, Callable[[int], tuple[Any, np.ndarray]]] = {}
        if estimand == "ato":
            steps[OVERLAP_WEIGHTING] = partial(by_score, propensity.IPTW(estimand))
        else:
            steps[DOUBLY_ROBUST] = partial(by_score, propensity.AIPW(estimand))
            steps[WEIGHTING] = partial(by_score, propensity.IPTW(estimand))
        if estimand in ("att", "atc"):
            steps[MATCHING] = partial(by_score, propensity.PropensityMatching(estimand))
        if estimand == "ate" and two_arms:
            steps["Stratification"] = partial(by_score, propensity.Stratification())
            if question.event is None:
                steps["Covariate adjustment"] = partial(by_score, propensity.CovariateAdjustment())
            if question.event is None and question.clusters is None:
                steps["Nearest neighbours"] = self._neighbours
            if question.network:
                steps["Balancing network"] = self._network
        for method, fit in steps.items():
            yield method, partial(self._result, method, estimand.upper(), partial(fit, arm))

    def unadjusted(self, arm: int, method: str) -> Result:
        pair = np.isin(self._arms, (0, arm))
        arguments = self._arguments(pair, paired=True, reweighted=False)
        fitted = self.at_horizon(propensity.IPTW().fit(**arguments, score=arguments["T"].mean()))
        return Result(method, NO_ESTIMAND, fitted.average_effect())

    def _result(self, method: str, estimand: str, fit: Callable[[], tuple[Any, np.ndarray]]) -> Result:
        estimator, rows = fit()
        view, weights, hazard_ratio = self.at_horizon(estimator), None, None
        if method in (WEIGHTING, OVERLAP_WEIGHTING, MATCHING):
            weights = np.zeros(len(rows))
            weights[rows] = estimator.weights_
        if method == WEIGHTING and self.sample.question.event:
            hazard_ratio = estimator.hazard_ratio()
        estimate, cautions = view.average_effect(), getattr(estimator, "cautions_", ())  # A network has none.
        covered = estimand != "ATE" or (estimate.n or 0) >= _LEAST_COVERED * len(rows)
        return Result(method, estimand, estimate, covered and not cautions, weights, hazard_ratio)

    def _arguments(self, rows: np.ndarray, *, paired: bool, reweighted: bool = True) -> dict[str, Any]:
        arguments: dict[str, Any] = self.sample.arguments(self.sample.used)
        if paired:
            arguments["T"] = self._arms > 0
        if reweighted and self.population_weights is not None:
            arguments["sample_weight"] = self.population_weights
        return {name: values[rows] for name, values in arguments.items()}

    def _by_score(self, estimator: Any, arm: int) -> tuple[Any, np.ndarray]:
        pair, known = np.isin(self._arms, (0, arm)), self.sample.known_probability
        if arm not in self._last_pair:
            cohort = make_cohort(**self._arguments(pair, paired=True), X=self._terms[pair])
            self._last_pair = {arm: Groundwork(cohort, self.sample.question.random_state)}
        score = None if known is None else known[self.sample.used]
        return self._fitted(estimator, self._last_pair[arm], score), pair

    def _by_multinomial_score(self, estimator: Any, arm: int) -> tuple[Any, np.ndarray]:
        everyone, kind = np.ones(len(self._arms), dtype=bool), type(estimator)
        if kind not in self._joint_fits:
            self._joint_fits[kind] = self._fitted(estimator, self._all_arms)
        return self._joint_fits[kind].compare(self._levels[arm], self._levels[0]), everyone

    @cached_property
    def _all_arms(self) -> Groundwork:
        arguments = self._arguments(np.ones(len(self._arms), dtype=bool), paired=False)
        cohort = make_cohort(**arguments, X=self._terms, control=self._levels[0])
        return Groundwork(cohort, self.sample.question.random_state)

    def _fitted(self, estimator: Any, groundwork: Groundwork, score: np.ndarray | None = None) -> Any:
        estimator.set_params(trim=_CERTAIN, random_state=groundwork.random_state)
        return estimator.fit_on(groundwork, score)

    def _by_covariates(self, estimator: Any) -> tuple[Any, np.ndarray]:
        everyone = np.ones(len(self._arms), dtype=bool)
        return estimator.fit(**self._arguments(everyone, paired=True), X=self._covariates), everyone

    def _neighbours(self, arm: int) -> tuple[Any, np.ndarray]:
        if len(self._arms) > _MOST_ROWS_FOR_NEIGHBOURS:
            raise InputError(f"The report runs its search on at most {_MOST_ROWS_FOR_NEIGHBOURS:,} rows")
        if len(self.names) > _MOST_COVARIATES_FOR_NEIGHBOURS:
            raise InputError(
                f"Among over {_MOST_COVARIATES_FOR_NEIGHBOURS} covariates, no neighbours are near"
            )
        return self._by_covariates(propensity.NearestNeighbors())

    def _network(self, arm: int) -> tuple[Any, np.ndarray]:
        from causalgp.neural import BalancingNet

        return self._by_covariates(BalancingNet(random_state=self.sample.question.random_state))


def average_table(results: Sequence[Result], alpha: float, tell: Callable[[str], str]) -> pd.DataFrame:
    """A row a result. Notes on the data and the measure are left out, since the report has them elsewhere."""
    general = [
        result
        for result in results
        if result.method == GP or (result.estimand == NO_ESTIMAND and result.passed)
    ]
    known = {note for result in general for note in result.estimate.notes}
    return pd.DataFrame(
        {"method": result.method, "estimand": result.estimand}
        | estimate_row(result.estimate, alpha)
        | {"rows": result.estimate.n, "passed": result.passed}
        | {"notes": [tell(note) for note in result.estimate.notes if note not in known]}
        for result in results
    )
