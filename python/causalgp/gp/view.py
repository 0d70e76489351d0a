"""A fitted core model, and the question that is put to it."""

from copy import copy
from typing import Any, Self

import pandas as pd

from causalgp import _core
from causalgp.errors import InputError, listing
from causalgp.estimate import check_choice
from causalgp.estimator import IntervalEstimator
from causalgp.inputs import check_horizon
from causalgp.inputs.contrast import arm_pair
from causalgp.inputs.labels import MAX_ARMS, Label
from causalgp.options import thread_count
from causalgp.policy import Policy


class View(IntervalEstimator):
    """Copies that differ only in their horizon, measure or pair of arms share one fit."""

    n_jobs: int | None
    random_state: Any

    model_: _core.Model
    notes_: tuple[str, ...]
    clusters_: pd.Index | None = None  # The labels of the clusters whose own effects the model holds.
    horizon_: float | None = None
    measure_: str | None = None
    policy_: Policy | None = None
    _pair: tuple[int, int] | None = None  # (control, treated)

    def at(self, horizon: float | None = None, measure: str = "restricted_mean") -> Self:
        """A view of a censored outcome whose answers are the "restricted_mean" or "survival" at `horizon`."""
        check_choice("measure", measure, _core.Measure.__members__)
        cohort = self._fitted_cohort()
        if horizon is None and self.horizon_ is not None:
            horizon = self.horizon_
        return self._view(horizon_=check_horizon(cohort, horizon), measure_=measure)

    def compare(self, a: Any, b: Any) -> Self:
        """A view whose effects are those of the arm `a` against the arm `b`."""
        return self._view(_pair=arm_pair(a, b, self._fitted_cohort().levels))

    @property
    def arms_(self) -> tuple[Label, ...]:
        """The labels of the arms, in the order of `potential_outcomes`: the control first."""
        return self._arms

    @property
    def outcome_(self) -> str:
        """One of "continuous", "binary", "count", "nonnegative" or "survival"."""
        self._fitted_cohort()
        return self.model_.outcome

    def _view(self, **question: Any) -> Self:
        view = copy(self)
        view.__dict__.update(question, policy_=None)
        return view

    @property
    def _positions(self) -> list[int]:
        return list(self._pair or range(len(self._fitted_cohort().levels)))

    @property
    def _arms(self) -> tuple[Label, ...]:
        return tuple(self.cohort_.levels[position] for position in self._positions)

    @property
    def _asked(self) -> _core.Model:
        """The core's view of the same question."""
        self._fitted_cohort()
        model = self.model_
        if self.horizon_ is not None and self.measure_ is not None:
            model = model.at(self.horizon_, _core.Measure.__members__[self.measure_])
        return model if self._pair is None else model.compare(self._pair[1], self._pair[0])

    @property
    def _asked_of_two(self) -> _core.Model:
        if len(arms := self._arms) > 2:
            raise InputError(
                f"This is about two arms, but there are {listing(arms, MAX_ARMS)}. Name the pair first, "
                f"as in compare({arms[1]!r}, {arms[0]!r})"
            )
        return self._asked

    @property
    def _is_risk(self) -> bool:
        return self.outcome_ == "binary" or self.measure_ == "survival"

    @property
    def _link(self) -> str:
        return "atanh" if self._is_risk else "identity"

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)
