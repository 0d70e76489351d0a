"""Effects conditional on X alone, from a model that also adjusted for W.

The effect at x is E[τ(x, W) | X = x]. W's distribution given X comes from the fitted rows: a linear trend
in X moves the continuous columns, and an honest forest weights the rows whose residuals are like those at x.
A fixed number of donor rows, spread evenly over their effects, stands in for that distribution.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from causalgp.inputs import Cohort, canonical_order

DONORS = 64
_POOL_ROWS = 10_000
_TREES = 40
_REFERENCE_ROWS = 8
_BATCH_ROWS = 128


@dataclass(frozen=True)
class Completions:
    """Each of k rows of X, completed with the W of its donors."""

    rows: np.ndarray  # (k, donors, d)
    weights: sparse.csr_array  # (k, pool): the distribution that each row's donors stand in for.
    shares: np.ndarray  # (donors,), which sum to 1.

    @property
    def flat(self) -> np.ndarray:
        return self.rows.reshape(-1, self.rows.shape[2])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Over the donors, of values (k, donors, ...)."""
        return np.einsum("kd...,d->k...", values, self.shares)

    def variance(self, values: np.ndarray) -> np.ndarray:
        return self.mean((values - self.mean(values)[:, None]) ** 2)

    @property
    def concentration(self) -> np.ndarray:
        """Σ weight² per row: the sampling variance of a weighted mean, per unit variance."""
        return self.weights.power(2).sum(axis=1)


class Conditioner:
    """The distribution of W given X among a cohort's rows, under their sampling weights."""

    def __init__(self, cohort: Cohort, effect: Callable[[np.ndarray], np.ndarray]) -> None:
        from sklearn.ensemble import RandomForestRegressor  # Slow to import, and few fits have a W.
        from sklearn.linear_model import RidgeCV

        rng = np.random.default_rng(0)
        chosen = rng.permutation(canonical_order(cohort))[:_POOL_ROWS]
        pool, n_x = cohort.x[chosen], cohort.encoding.n_x
        x, w = pool[:, :n_x], pool[:, n_x:]
        self._centre, self._scale = x.mean(axis=0), _spread(x)
        self._range = w.min(axis=0), w.max(axis=0)
        z = self._standardise(x)

        self._slopes = np.zeros((n_x, w.shape[1]))
        if (graded := ((w > self._range[0]) & (w < self._range[1])).any(axis=0)).any():
            ridge = RidgeCV(alphas=np.logspace(-2, 6, 9), alpha_per_target=True).fit(z, w[:, graded])
            self._slopes[:, graded] = ridge.coef_.reshape(-1, n_x).T
        self._residuals = w - z @ self._slopes

        # Order the pool by the main pattern in how W moves the effect, so that evenly spaced donors cover it.
        everyone = np.arange(len(pool))[None]
        effects = np.stack([effect(self._complete(row[None], everyone)[0]) for row in x[:_REFERENCE_ROWS]])
        pattern = np.linalg.svd(effects - effects.mean(axis=1, keepdims=True), full_matrices=False)[2][0]
        order = np.argsort(pattern, kind="stable")
        z, pattern, self._residuals = z[order], pattern[order], self._residuals[order]

        targets = np.column_stack([self._residuals, pattern])
        targets /= _spread(targets)
        targets[:, -1] *= np.sqrt(w.shape[1])  # The pattern counts as much as all of W.
        self._forest = RandomForestRegressor(
            _TREES,
            min_samples_leaf=max(5, round(len(pool) ** 0.4)),
            max_samples=(len(pool) + 1) // 2,
            random_state=0,
        ).fit(z, targets)
        self._first_leaf = np.cumsum([0, *(tree.tree_.node_count for tree in self._forest.estimators_)])

        # Honesty: a leaf is filled with the rows that did not choose its tree's splits.
        held_out = np.ones((len(pool), _TREES))
        for tree, grown_on in enumerate(self._forest.estimators_samples_):
            held_out[grown_on, tree] = 1e-9  # Not zero, so that no leaf is empty.
        if cohort.weights is not None:
            held_out *= cohort.weights[chosen[order], None] + 1e-9
        members = self._leaves(z, held_out).T.tocsr()
        self._members = sparse.diags_array(1 / np.maximum(members.sum(axis=1), 1e-300)) @ members

    def batches(self, x: np.ndarray) -> Iterator[Completions]:
        """Complete encoded rows of X, (m, n_x), a few at a time. No row's donors depend on the other rows."""
        quantiles = (np.arange(DONORS) + 0.5) / DONORS
        for start in range(0, len(x), _BATCH_ROWS):
            batch = x[start : start + _BATCH_ROWS]
            shares = np.full((len(batch), _TREES), 1 / _TREES)
            weights = (self._leaves(self._standardise(batch), shares) @ self._members).tocsr()
            donors = np.stack([np.searchsorted(row, quantiles) for row in weights.toarray().cumsum(axis=1)])
            yield Completions(self._complete(batch, donors), weights, np.full(DONORS, 1 / DONORS))

    def _standardise(self, x: np.ndarray) -> np.ndarray:
        return ((x - self._centre) / self._scale).clip(-1e30, 1e30)  # The trees work in float32.

    def _complete(self, x: np.ndarray, donors: np.ndarray) -> np.ndarray:
        w = (self._residuals[donors] + (self._standardise(x) @ self._slopes)[:, None]).clip(*self._range)
        return np.concatenate([np.broadcast_to(x[:, None], (*donors.shape, x.shape[1])), w], axis=2)

    def _leaves(self, z: np.ndarray, values: np.ndarray) -> sparse.csr_array:
        """A (rows, all nodes) matrix with `values[row, tree]` at the row's leaf in each tree."""
        trees = self._forest.estimators_
        narrow = np.ascontiguousarray(z, dtype=np.float32)
        leaves = (
            np.column_stack([tree.apply(narrow, check_input=False) for tree in trees]) + self._first_leaf[:-1]
        )
        starts = np.arange(len(z) + 1) * _TREES
        return sparse.csr_array(
            (values.ravel(), leaves.ravel(), starts), shape=(len(z), self._first_leaf[-1])
        )


def whole_population(cohort: Cohort) -> Completions:
    """With no X to condition on, there is one row, and every fitted row is its donor."""
    shares = (np.ones(len(cohort)) if cohort.weights is None else cohort.weights) / len(cohort)
    return Completions(cohort.x[None], sparse.csr_array(shares[None]), shares)


def _spread(values: np.ndarray) -> np.ndarray:
    return np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)
