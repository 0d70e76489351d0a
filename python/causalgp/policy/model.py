"""What the decisions need of a fitted model."""

from typing import Any, Protocol, Self

import numpy as np

from causalgp.inputs import Cohort


class ScoredModel(Protocol):
    """A fitted model of K arms, or a view of one."""

    @property
    def cohort_(self) -> Cohort: ...

    @property
    def arms_(self) -> Any:
        """The K labels, the control first."""

    def _potential_outcomes(self, x: np.ndarray) -> np.ndarray:
        """Expected outcomes (m, K) at encoded rows."""

    def robust_scores(self, cohort: Cohort | None = None) -> np.ndarray:
        """Doubly robust scores (n, K) of the fitted rows, or of held-out ones."""

    def refit(self, cohort: Cohort) -> Self: ...
