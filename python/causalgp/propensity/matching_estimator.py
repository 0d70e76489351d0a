"""The average effect in a matched sample."""

from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Self

import numpy as np

from causalgp.errors import InputError
from causalgp.estimate import check_choice
from causalgp.inputs import Cohort
from causalgp.propensity.base import WeightingEstimator
from causalgp.propensity.crossfit import CrossFitting
from causalgp.propensity.links import Space
from causalgp.propensity.match_plan import MatchPlan
from causalgp.propensity.matches import Matches
from causalgp.propensity.matching import match_in_space, place_rows
from causalgp.propensity.scores import resolve_scores
from causalgp.propensity.variance import (
    abadie_imbens,
    by_matched_set,
    local_variances,
    sandwich,
    weighted_means,
)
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
        clusters: Any = None,
        exact: Any = None,
    ) -> Self:
        """As `ScoreEstimator.fit`; `exact` gives covariate names or row labels on which pairs must agree."""
        return self._fit(Y, T, X, W, score, clusters, exact=exact)

    def _estimate(
        self, cohort: Cohort, score: Any, crossfit: CrossFitting, notes: list[str], exact: Any = None
    ) -> tuple[np.ndarray, np.ndarray, int]:
        check_choice("variance", self.variance, ("local", "constant"))
        plan = MatchPlan(**{option.name: getattr(self, option.name) for option in fields(MatchPlan)})
        scores = None
        if plan.needs_score or any(given is not None for given in (score, self.score_model, self.trim)):
            scores = resolve_scores(cohort, score, self.score_model, crossfit)
        space, self.kept_ = place_rows(cohort, scores, plan, exact, self.trim, notes)
        self.score_ = None if scores is None else scores.probability
        self.matches_ = match_in_space(cohort, space, self.kept_, plan, notes)
        self.weights_ = self.matches_.weights
        if sum(np.count_nonzero(links.set_sizes) for links in self.matches_.links) < 2:
            raise InputError(
                "Only 1 row has a match, and a standard error needs at least 2. Widen the caliper."
            )

        means, influence = weighted_means(cohort.y, cohort.t, self.weights_)
        matched = self.weights_ > 0
        if not self.replace:
            covariance = by_matched_set(influence, self.matches_.links[0], crossfit.clusters)
        elif crossfit.clusters is None:
            covariance = self._abadie_imbens(cohort, space)
        else:
            covariance = sandwich(influence[matched], crossfit.clusters[matched])
            notes.append(
                "With replacement, the clustered error takes the weights as fixed and tends to be wide."
            )
        return means, covariance, int(matched.sum())

    def _abadie_imbens(self, cohort: Cohort, space: Space) -> np.ndarray:
        y, t = cohort.y - cohort.y.mean(), cohort.t
        own, uses, squared_uses, imputed, imputed_square = np.zeros((5, len(y)))
        for links in self.matches_.links:
            own[links.focal] = links.set_sizes > 0
            uses[links.candidates], squared_uses[links.candidates] = links.usage(), links.usage(power=2)
            imputed[links.focal] = links.matched_mean(y)
            imputed_square[links.focal] = links.matched_mean(y**2)
        rows = own > 0
        outcomes = np.column_stack([np.where(t, imputed, y), np.where(t, y, imputed)])[rows]
        if self.variance == "local":
            variances = local_variances(space, y, t, self.kept_)
        else:
            # Half the mean squared deviation of single pairs' differences from the estimate.
            within_sets = (imputed_square - imputed**2)[rows].mean()
            variances = np.full(len(y), (np.diff(outcomes).var() + within_sets) / 2)
        return abadie_imbens(outcomes, uses * (uses + 2 * own) - squared_uses, t, variances)
