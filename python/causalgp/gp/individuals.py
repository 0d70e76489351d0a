"""Answers about single rows."""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from causalgp.errors import InputError, listing
from causalgp.estimate import check_choice, critical_value
from causalgp.gaps import Rows
from causalgp.gp.settings import NO_VALUES
from causalgp.gp.view import View
from causalgp.inputs.containers import as_series
from causalgp.options import seed_of, whole_number


class Individuals(View):
    """With clusters, a row is in a new one unless `clusters` names a fitted one, for all rows or for each."""

    _named = NO_VALUES  # For the length of one call, the cluster of each stacked row.

    def potential_outcomes(self, X: Any = None, *, W: Any = None, clusters: Any = None) -> np.ndarray:
        """Expected outcomes in each arm, the control first: shape (m, K)."""
        return View.potential_outcomes(self._in(clusters, X, W), X, W=W)

    def effect(
        self, X: Any = None, *, W: Any = None, T0: Any = None, T1: Any = None, clusters: Any = None
    ) -> np.ndarray:
        """The effect of moving each row from T0 (control by default) to T1 (treated), shape (m,)."""
        return self._effects(self.potential_outcomes(X, W=W, clusters=clusters), T0, T1)

    def effect_interval(
        self,
        X: Any = None,
        *,
        W: Any = None,
        T0: Any = None,
        T1: Any = None,
        alpha: float = 0.05,
        clusters: Any = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (lower, upper) bounds of each row's 1 − alpha interval."""
        return View.effect_interval(self._in(clusters, X, W), X, W=W, T0=T0, T1=T1, alpha=alpha)

    def effect_table(
        self, X: Any = None, *, W: Any = None, alpha: float = 0.05, clusters: Any = None
    ) -> pd.DataFrame:
        """For each row: the effect, its interval, both outcomes, P(effect > 0) and an overlap flag.

        The probability is about the expected effect for such covariates, not about one person's fate.
        """
        z, core, named = critical_value(alpha), self._asked_of_two, self._in(clusters, X, W)
        if X is not None and self._averages_over_w(W):
            outcomes, (lower, upper) = self.potential_outcomes(X), self.effect_interval(X, alpha=alpha)
            positive = ndtr(z * (upper + lower) / (upper - lower).clip(np.finfo(float).tiny))
            rows = self._x_rows(X)
            batches, original = self._completions(rows)
            shares = [
                batch.mean(core.outside_overlap(batch.flat, self._threads).reshape(batch.rows.shape[:2]))
                for batch in batches
            ]
            outside = rows.mean(np.concatenate([np.empty(0), *shares])[original])
        else:
            rows = self._rows(X, W)
            effects = core.effects(rows.stacked, alpha, named._named, self._threads)
            outcomes, positive = rows.mean(effects.outcomes), rows.mean(effects.probability_positive)
            lower, upper = rows.bounds(effects.lower, effects.upper, z)
            outside = rows.mean(core.outside_overlap(rows.stacked, self._threads))
        columns = {
            "effect": outcomes[:, 1] - outcomes[:, 0],
            "lower": lower,
            "upper": upper,
            "outcome_control": outcomes[:, 0],
            "outcome_treated": outcomes[:, 1],
            "probability_positive": positive,
            "outside_overlap": outside > 0.5,
        }
        return pd.DataFrame(columns, index=self._index(X, W))

    def effect_draws(self, X: Any = None, *, W: Any = None, draws: int = 1000) -> np.ndarray:
        """Joint posterior draws of the rows' effects, shape (draws, m), for at most 5,000 rows.

        The same rows and `random_state` give the same draws; other rows get independent ones.
        """
        rows, count, seed = self._rows(X, W), whole_number("draws", draws, 1), seed_of(self.random_state)
        core, versions = self._asked_of_two, rows.draws.shape[1] if len(rows.incomplete) else 1
        parts = []
        for version, share in enumerate(np.array_split(np.arange(count), min(versions, count))):
            x = rows.x.copy()
            x[rows.incomplete] = rows.draws[:, version]
            parts.append(core.effect_draws(x, len(share), seed ^ version, self._threads))
        return np.random.default_rng(seed).permutation(np.concatenate(parts)) if versions > 1 else parts[0]

    def probability_best(self, X: Any = None, *, W: Any = None, better: str = "higher") -> np.ndarray:
        """(m, K): the posterior probability that each arm has a row's best expected outcome."""
        check_choice("better", better, ("higher", "lower"))
        rows = self._rows(X, W)
        return rows.mean(self._asked.probability_best(rows.stacked, better == "higher", self._threads))

    def propensity(self, X: Any = None, *, W: Any = None) -> np.ndarray:
        """(m, K): each row's chance of getting each arm; in a view of a pair, given one of the two."""
        rows = self._rows(X, W)
        return rows.mean(self._asked.propensity(rows.stacked, self._threads))

    def drivers(self) -> pd.DataFrame:
        """Each covariate's `share` in the variation of the effects, and the `effect_sd` due to it."""
        cohort = self._fitted_rows()
        numbers, names = pd.factorize(np.array(cohort.encoding.sources, dtype=object))
        variance = self._asked_of_two.drivers(cohort.x, numbers.tolist(), self._threads)
        table = pd.DataFrame(
            {"share": variance / (variance.sum() or 1), "effect_sd": np.sqrt(variance)},
            index=pd.Index(list(names), name="covariate"),
        )
        return table.sort_values("share", ascending=False, kind="stable")

    def _columns_in_use(self) -> np.ndarray:
        """A mask of the encoded columns that move the outcomes or the score. Of very many, most do not."""
        x = self._fitted_rows().x
        nudged = x.mean(axis=0) + np.vstack([np.zeros(x.shape[1]), np.diag(x.std(axis=0))])
        answers = np.hstack([self._potential_outcomes(nudged), self._asked.propensity(nudged, self._threads)])
        return ~np.isclose(answers[1:], answers[0], atol=0).all(axis=1)

    def _survival_bands(self, rows: Rows, time: float, alpha: float) -> np.ndarray:
        """(3, m, K): each row's survival in each arm, and its bounds."""
        core = self._view(horizon_=time, measure_="survival")._asked
        bands, z = core.outcome_bands(rows.stacked, alpha, self._named, self._threads), critical_value(alpha)
        bounds = [rows.bounds(*arm, z) for arm in zip(bands.lower.T, bands.upper.T, strict=True)]
        return np.array([rows.mean(bands.outcomes), *np.transpose(bounds, (1, 2, 0))])

    def _in(self, clusters: Any, X: Any, W: Any) -> Self:
        if clusters is None:
            return self
        self._fitted_cohort()
        if (levels := self.clusters_) is None:
            raise InputError(
                "clusters= names fitted clusters, but this model was fitted or saved without any"
            )
        if self._averages_over_w(W):
            raise InputError("An answer in a named cluster needs W as well as X")
        rows = self._rows(X, W)
        labels = as_series([clusters] * len(rows) if np.ndim(clusters) == 0 else clusters, "clusters")[0]
        if len(labels) != len(rows):
            raise InputError(f"clusters has {len(labels):,} labels for {len(rows):,} rows")
        codes = levels.get_indexer(labels)
        if len(unknown := labels[(codes < 0) & labels.notna().to_numpy()].unique()):
            raise InputError(
                f"clusters names {listing(list(unknown))}, which the fit did not see; "
                "give None for a new cluster"
            )
        view = copy(self)
        view._named = np.r_[codes[rows.whole], codes[rows.incomplete].repeat(rows.draws.shape[1])]
        return view

    def _potential_outcomes(self, x: np.ndarray) -> np.ndarray:
        return self._asked.potential_outcomes(x, self._named, self._threads)

    def _effect_bounds(self, x: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        effects = self._asked.effects(x, alpha, self._named, self._threads)
        return effects.lower, effects.upper

    def _average_moments(self, x: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = self._asked.outcome_sums(x, weights, self._threads)
        difference = np.kron([-1, 1], np.eye(weights.shape[1]))
        return difference @ sums.mean, difference @ sums.covariance @ difference.T
