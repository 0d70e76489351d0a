"""Matching options, and the space in which they place the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalgp import _matching
from causalgp.averaging.checks import row_labels
from causalgp.errors import InputError
from causalgp.estimate import check_choice
from causalgp.inputs import Cohort
from causalgp.options import check_positive, whole_number
from causalgp.propensity.links import Links, Space
from causalgp.propensity.optimal import match_optimally
from causalgp.propensity.regression import moments, whitening

DEFAULT_CALIPER = 0.2


@dataclass(frozen=True)
class MatchPlan:
    """Validated options; `match` describes each."""

    estimand: str
    method: str
    distance: str
    ratio: int
    replace: bool
    caliper: float | str | None
    order: str
    ties: str
    max_smd: float | None
    random_state: int | None

    def __post_init__(self) -> None:
        check_choice("estimand", self.estimand, ("att", "atc", "ate"))
        check_choice("method", self.method, ("greedy", "optimal"))
        check_choice("distance", self.distance, ("logit", "score", "mahalanobis", "euclidean"))
        check_choice("order", self.order, ("auto", "largest", "smallest", "random", "data"))
        check_choice("ties", self.ties, ("random", "share"))
        whole_number("ratio", self.ratio, 1)
        if self.caliper not in (None, "auto"):
            check_positive("caliper", self.caliper)
        if self.max_smd is not None:
            check_positive("max_smd", self.max_smd)
        if self.replace not in (True, False):
            raise InputError(f"replace must be True or False; got {self.replace!r}.")
        if self.estimand == "ate" and not self.replace:
            raise InputError("The ATE needs a match for every row of both arms, which takes replace=True.")
        if self.ties == "share" and not self.replace:
            raise InputError("ties='share' uses a row more than once, which takes replace=True.")

    @property
    def on_score(self) -> bool:
        return self.distance in ("logit", "score")

    @property
    def caliper_sds(self) -> float | None:
        if self.caliper == "auto":
            return DEFAULT_CALIPER if self.on_score else None
        return None if self.caliper is None else float(self.caliper)

    @property
    def needs_score(self) -> bool:
        asked = (
            self.caliper_sds is not None or self.max_smd is not None or self.order in ("largest", "smallest")
        )
        return self.on_score or asked

    def coordinates(self, cohort: Cohort, kept: np.ndarray) -> np.ndarray:
        """Points whose Euclidean distance is the chosen one; no columns when matching on the score."""
        if self.on_score:
            return np.empty((len(kept), 0))
        if cohort.x.shape[1] == 0:
            raise InputError(f"distance={self.distance!r} needs covariates X.")
        if self.distance == "euclidean":
            return cohort.x
        arms = (kept & cohort.t, kept & ~cohort.t)
        pooled = sum(arm.sum() * moments(cohort.x[arm])[1] for arm in arms) / (kept.sum() - 2)
        basis = whitening(pooled)
        if basis.shape[1] == 0:
            raise InputError("The Mahalanobis distance is undefined: no covariate varies within an arm.")
        # Unlike BLAS, einsum gives identical rows identical results wherever they are in the file.
        return np.einsum("ij,jk->ik", cohort.x - cohort.x.mean(axis=0), basis)

    def link(self, space: Space, t: np.ndarray, kept: np.ndarray, width: float) -> tuple[Links, ...]:
        """Match once at this caliper width: one Links, or for the ATE one in each direction."""
        # Every tie is decided by this shuffle, so the order of the file cannot favour an outcome.
        rows = np.random.default_rng(self.random_state).permutation(np.flatnonzero(kept))
        is_treated = t[rows]
        treated, controls = rows.compress(is_treated), rows.compress(~is_treated)
        directions = {"att": [(treated, controls)], "atc": [(controls, treated)]}
        directions["ate"] = directions["att"] + directions["atc"]
        return tuple(self._link_arm(space, *arms, width) for arms in directions[self.estimand])

    def _link_arm(self, space: Space, focal: np.ndarray, candidates: np.ndarray, width: float) -> Links:
        ratio = min(self.ratio, len(candidates))
        if self.replace:
            links = Links.nearest(space, focal, space, candidates, ratio, width)
            return links if self.ties == "share" else links.to_pairs(at_most=ratio)
        if self.method == "optimal":
            return match_optimally(space, focal, candidates, ratio, width)
        focal = self._in_turn(focal, space.score)
        found = _matching.match_greedily(space.side(focal), space.side(candidates), ratio, width)
        return Links.from_pairs(focal, candidates, *found)

    def _in_turn(self, shuffled: np.ndarray, score: np.ndarray) -> np.ndarray:
        if self.order == "random":
            return shuffled
        if self.order == "data":
            return np.sort(shuffled)
        # By default the rows hardest to match go first: treated with high scores, or controls with low ones.
        descending = self.order == "largest" or (self.order == "auto" and self.estimand == "att")
        key = -score[shuffled] if descending else score[shuffled]
        order = np.argsort(key)  # Several times faster than a stable sort, but orders ties by processor.
        return shuffled[order if np.diff(key[order]).all() else np.argsort(key, kind="stable")]


def exact_strata(exact: Any, cohort: Cohort) -> np.ndarray:
    """Stratum codes from covariate names, from one label per row, or from a table of labels."""
    n = len(cohort)
    if exact is None:
        return np.zeros(n, dtype=np.int64)
    sources = cohort.encoding.sources
    names = [exact] if np.isscalar(exact) else exact
    if isinstance(names, list | tuple) and len(names) != n:
        if unknown := [name for name in names if name not in sources]:
            raise InputError(
                f"exact must name covariates, or give a label for each of the {n:,} rows; there is no "
                f"covariate {unknown[0]!r}."
            )
        columns = [cohort.x[:, j] for j, source in enumerate(sources) if source in names]
    elif np.ndim(exact) == 2:
        labels = [exact[name] for name in exact.columns] if hasattr(exact, "columns") else np.asarray(exact).T
        columns = [row_labels(column, cohort, "exact") for column in labels]
    else:
        return row_labels(exact, cohort, "exact")
    codes = np.zeros(n, dtype=np.int64)
    for column in columns:
        codes = pd.factorize(codes * n + pd.factorize(column)[0])[0]
    return codes
