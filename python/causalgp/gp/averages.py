"""Doubly robust answers about groups of the fitted rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from causalgp import _core
from causalgp.errors import InputError
from causalgp.estimate import TARGETS, Estimate, check_choice, critical_value, log_log_band
from causalgp.gaps import Draws, Pooled, completions, pool
from causalgp.gp.individuals import Individuals
from causalgp.gp.settings import roles_of
from causalgp.gp.whole_table import WholeTable
from causalgp.inputs import Cohort, check_horizon, row_mask
from causalgp.inputs.horizon import read_times
from causalgp.options import seed_of

_AMONG = {"ate": -1, "atc": 0, "att": 1}


class Averages(Individuals):
    """An average is the mean of the rows' expected outcomes, plus a weighted mean of their residuals."""

    _gap_draws: Draws | None = None  # The completions that the model was conditioned on.
    _whole: WholeTable | None = None  # Where the fitted rows are a sample of a partitioned table.

    def average_effect(
        self,
        estimand: str = "ate",
        subset: Any = None,
        *,
        scale: str = "difference",
        target: str = "population",
    ) -> Estimate:
        """The mean effect over the fitted rows ("ate"), the treated ("att") or the controls ("atc").

        `subset` is a mask of the fitted rows. With target="sample" the interval is for these very rows; with
        "population" it also allows for their being a sample. `scale` may be "ratio", and for a binary outcome
        "risk_ratio" or "odds_ratio".
        """
        check_choice("estimand", estimand, _AMONG)
        core, cohort, among = self._asked_of_two, self._fitted_rows(), _AMONG[estimand]
        everyone = np.ones(len(cohort), dtype=bool)
        rows = everyone if subset is None else row_mask(subset, cohort)
        in_arm = [cohort.arm == position for position in self._positions]
        # A subset that is one arm asks for the effect among its rows, which needs the other arm's too.
        for arm, members in enumerate(in_arm):
            if among in (-1, arm) and np.array_equal(rows, members):
                rows, among = everyone, arm
        counted = rows if among < 0 else rows & in_arm[among]
        if not counted.any():
            raise InputError(f"The subset holds no {'treated' if estimand == 'att' else 'control'} row")
        check_choice("target", target, TARGETS)
        whole, size = self._whole, int(counted.sum())
        if whole and counted.all() and whole.horizon == self.horizon_ and self.measure_ != "survival":
            moments, size = whole.means[target].take(self._positions), whole.rows
        else:
            moments = self._group_means(core, rows[:, None], target, among)
        return Estimate.from_arm_means(
            moments.mean,
            moments.covariance,
            estimand=estimand,
            scale=scale,
            binary=self._is_risk,
            target=target,
            n=size,
            notes=self._answer_notes,
            degrees_of_freedom=moments.degrees_of_freedom([-1, 1]),
        )

    def contrast(self, subset_a: Any, subset_b: Any, *, target: str = "population") -> Estimate:
        """The mean effect in one subgroup less that in another. Each is a mask of the fitted rows."""
        cohort = self._fitted_rows()
        groups = np.column_stack(
            [row_mask(subset_a, cohort, "subset_a"), row_mask(subset_b, cohort, "subset_b")]
        )
        moments, signs = self._group_means(self._asked_of_two, groups, target), np.array([-1, 1, 1, -1])
        return Estimate(
            signs @ moments.mean,
            np.sqrt(max(signs @ moments.covariance @ signs, 0)),
            "contrast",
            target=target,
            n=int(groups.any(axis=1).sum()),
            notes=self._answer_notes,
            degrees_of_freedom=moments.degrees_of_freedom(signs),
        )

    def group_moments(self, groups: np.ndarray, target: str = "population") -> tuple[np.ndarray, np.ndarray]:
        """For masks (n, k): the moments of the groups' mean control outcomes, and then the next arm's."""
        cohort = self._fitted_rows()
        masks = np.column_stack([row_mask(group, cohort, "groups") for group in np.transpose(groups)])
        moments = self._group_means(self._asked, masks, target)
        return moments.mean, moments.covariance

    def robust_scores(self, cohort: Cohort | None = None) -> np.ndarray:
        """(n, K): each row's expected outcomes plus its weighted residual, whose means are the averages.

        `cohort` holds other rows with the same encoding, such as those that a `refit` did not see.
        """
        scores = []
        for rows in self._completed() if cohort is None else completions(cohort, seed_of(self.random_state)):
            unclustered = replace(rows, clusters=None if rows.clusters is None else 0 * rows.clusters)
            scores.append(
                self._asked.robust_scores(rows.x, rows.arm, rows.y, roles_of(unclustered), self._threads)
            )
        return np.mean(scores, axis=0)

    def survival_curves(
        self,
        times: Any,
        X: Any = None,
        *,
        W: Any = None,
        subset: Any = None,
        alpha: float = 0.05,
        clusters: Any = None,
    ) -> pd.DataFrame:
        """Each arm's curve with a pointwise band, in the columns time, arm, survival, lower and upper.

        They are for the cohort or a `subset` of it; or, given X, for each `row` of that.
        """
        z, asked = critical_value(alpha), read_times(times)
        check_horizon(self._fitted_cohort(), asked.max() or self.horizon_)
        distinct, place = np.unique(asked, return_inverse=True)
        if X is None and W is None:
            cohort = self._fitted_rows()
            mask = np.ones(len(cohort), dtype=bool) if subset is None else row_mask(subset, cohort)
            views = [self._view(horizon_=time, measure_="survival") for time in distinct]
            answers = [self._group_means(view._asked, mask[:, None], "population") for view in views]
            # The correction for residuals could make a curve rise.
            survival = np.minimum.accumulate([answer.mean for answer in answers])
            half = z * np.sqrt([np.diag(answer.covariance).clip(0) for answer in answers])
            bands = np.stack([survival, *log_log_band(survival, half)], axis=1)[:, :, None]
            labels = pd.RangeIndex(1)
        elif subset is not None:
            raise InputError("Curves are for the rows of X or for a subset of the fitted rows, not both")
        else:
            rows, named, index = self._rows(X, W), self._in(clusters, X, W), self._index(X, W)
            bands = np.array([named._survival_bands(rows, time, alpha) for time in distinct])
            labels = pd.RangeIndex(len(rows)) if index is None else index
        arms, count = pd.Index(list(self._arms)), len(asked) * len(self._arms)
        values = bands[place].transpose(1, 2, 3, 0).reshape(3, -1)
        table = pd.DataFrame(
            {
                "row": labels.to_flat_index().repeat(count),
                "time": np.tile(asked, len(labels) * len(arms)),
                "arm": np.tile(arms.repeat(len(asked)), len(labels)),
                **dict(zip(("survival", "lower", "upper"), values, strict=True)),
            }
        )
        return table.drop(columns="row") if X is None and W is None else table

    @property
    def _answer_notes(self) -> tuple[str, ...]:
        if self.horizon_ is None:
            return self.notes_
        subject = (
            "the probability of surviving past" if self.measure_ == "survival" else "the mean time up to"
        )
        return (f"The outcome is {subject} {self.horizon_:g}.", *self.notes_)

    def _completed(self) -> Iterable[Cohort]:
        cohort = self._fitted_rows()
        return [cohort] if self._gap_draws is None else self._gap_draws.completions(cohort)

    def _group_means(self, core: _core.Model, masks: np.ndarray, target: str, among: int = -1) -> Pooled:
        check_choice("target", target, TARGETS)
        means, covariances = [], []
        for rows in self._completed():
            moments = core.averages(rows.x, rows.arm, rows.y, masks, roles_of(rows), among, self._threads)
            means.append(moments.mean)
            covariances.append(moments.covariance + (target == "population") * moments.sampling_covariance)
        return pool(means, covariances)
