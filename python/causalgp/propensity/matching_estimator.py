"""The average effect in a matched sample."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Self

import numpy as np

from causalgp.averaging.checks import Notes, sampling_weights
from causalgp.averaging.question import Target
from causalgp.averaging.sandwich import arm_shares, by_arm, sandwich
from causalgp.errors import InputError
from causalgp.estimate import check_choice
from causalgp.inputs import Cohort
from causalgp.propensity.base import Adjusted, Memo
from causalgp.propensity.links import Space
from causalgp.propensity.match_plan import MatchPlan, exact_strata
from causalgp.propensity.matches import Matches, relative_weights
from causalgp.propensity.matching import match_in_space, place_rows
from causalgp.propensity.scores import Scores
from causalgp.propensity.variance import (
    abadie_imbens,
    by_matched_set,
    leverage_factors,
    local_variances,
    nearest_in_arm,
)
from causalgp.propensity.weighted import WeightingEstimator, weighted_moments
from causalgp.schema import saved


@saved("PropensityMatching")
@dataclass(eq=False, repr=False)
class PropensityMatching(WeightingEstimator):
    """Match, then compare the arms' weighted means. `match` describes the matching options.

    Without replacement the standard error is clustered on the matched set. With replacement it is Abadie
    and Imbens's, and `variance` says whether the outcome's variance is estimated near each row ("local") or
    taken as "constant". Both take the score as known.

    `matches_` is the matched sample. `ScoreOptions` describes the remaining options.
    """

    estimand: str = "att"
    _: KW_ONLY
    method: str = "greedy"
    distance: str = "logit"
    ratio: int = 1
    replace: bool = False
    caliper: float | str | None = "auto"
    order: str = "auto"
    ties: str = "random"
    max_smd: float | None = None
    variance: str = "local"

    matches_: Matches = field(init=False)

    def fit(
        self,
        Y: Any,
        T: Any,
        *,
        X: Any = None,
        W: Any = None,
        score: Any = None,
        event: Any = None,
        exposure: Any = None,
        clusters: Any = None,
        sample_weight: Any = None,
        exact: Any = None,
    ) -> Self:
        """As `ScoreEstimator.fit`; `exact` gives covariate names or row labels on which pairs must agree."""
        roles = {"event": event, "exposure": exposure, "clusters": clusters, "sample_weight": sample_weight}
        cohort = self._read(Y, T, X, W, roles)
        return self._fit(cohort, score, strata=exact_strata(exact, cohort))

    def _uses_covariates(self, memo: Memo) -> bool:
        return "scores" not in memo or not self._plan(self.estimand).on_score

    def _plan(self, estimand: str) -> MatchPlan:
        options = {option.name: getattr(self, option.name) for option in fields(MatchPlan)}
        options["estimand"] = estimand
        return MatchPlan(**options)

    def _adjust(self, cohort: Cohort, target: Target, memo: Memo, notes: Notes) -> Adjusted:
        check_choice("variance", self.variance, ("local", "constant"))
        plan, scores = self._plan(target.estimand), None
        if plan.needs_score or "scores" in memo or self.score_model is not None or self.trim is not None:
            scores = self._scores(cohort, memo)
        strata = memo.get("strata", exact_strata(None, cohort))
        space, kept = place_rows(cohort, target, scores, plan, strata, self.trim, notes)
        relative = relative_weights(cohort, space, kept)
        matches = match_in_space(cohort, target, space, kept, relative, plan, notes)
        if sum(np.count_nonzero(links.set_sizes) for links in matches.links) < 2:
            raise InputError(
                "Only 1 row has a match, and a standard error needs at least 2. Widen the caliper."
            )
        weights = matches.weights
        if self.replace and cohort.clusters is None:
            covariance = self._abadie_imbens(cohort, matches, space, kept, relative)
        else:
            covariance = self._clustered(cohort, matches, scores, notes)
        score = None if scores is None else scores.public
        fitted = {"score_": score, "kept_": kept, "weights_": weights, "matches_": matches}
        return Adjusted(weights, weighted_moments(cohort, weights, covariance), fitted)

    def _clustered(
        self, cohort: Cohort, matches: Matches, scores: Scores | None, notes: Notes
    ) -> Callable[[np.ndarray], np.ndarray]:
        shares, matched = by_arm(cohort, arm_shares(cohort, matches.weights)), matches.weights > 0
        if scores is not None and cohort.clusters is not None and not self.replace:
            shares *= leverage_factors(cohort, scores.design, matches.weights)
        if not self.replace or cohort.clusters is None:
            return lambda residuals: by_matched_set(shares * residuals, matches.links[0], cohort.clusters)
        notes.add("With replacement, the clustered error takes the weights as fixed and tends to be wide.")
        clusters = cohort.clusters[matched]
        return lambda residuals: sandwich((shares * residuals)[:, matched], clusters)

    def _abadie_imbens(
        self, cohort: Cohort, matches: Matches, space: Space, kept: np.ndarray, relative: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        t, sampling = cohort.t, sampling_weights(cohort)
        own, uses, squared_uses = np.zeros((3, len(t)))
        for links in matches.links:
            own[links.focal] = sampling[links.focal] * (links.set_sizes > 0)
            uses[links.candidates] = links.usage(sampling) * relative[links.candidates]
            squared_uses[links.candidates] = links.usage(sampling, power=2) * relative[links.candidates] ** 2
        rows, reuse = own > 0, uses * (uses + 2 * own) - squared_uses
        with_residuals = kept if cohort.event is None else matches.weights > 0
        neighbours = nearest_in_arm(space, t, with_residuals) if self.variance == "local" else None

        def covariance(y: np.ndarray) -> np.ndarray:
            imputed, imputed_square = np.zeros((2, len(y)))
            for links in matches.links:
                imputed[links.focal] = links.matched_mean(y * relative)
                imputed_square[links.focal] = links.matched_mean((y * relative) ** 2)
            outcomes = np.column_stack([np.where(t, imputed, y), np.where(t, y, imputed)])[rows]
            if neighbours is not None:
                variances = local_variances(neighbours, y)
            else:
                # Half the mean squared deviation of single pairs' differences from the estimate.
                within_sets = (imputed_square - imputed**2)[rows].mean()
                variances = np.full(len(y), (np.diff(outcomes).var() + within_sets) / 2)
            return abadie_imbens(outcomes, own[rows], reuse, t, variances)

        return covariance
