"""The best shallow tree for given rewards."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from causalgp.errors import InputError
from causalgp.inputs import roles
from causalgp.inputs.columns import as_numbers, check_magnitude
from causalgp.inputs.containers import Table, as_series, as_table
from causalgp.inputs.encoding import Block, covariate_tables, extents, learn_encoding
from causalgp.inputs.vectors import check_complete, shared_index
from causalgp.policy.candidates import Candidates, actions_of
from causalgp.policy.covariates import read_values
from causalgp.policy.drawing import Axes, draw_tree
from causalgp.policy.rules import Node, Variable, leaf_rules
from causalgp.schema import saved
from causalgp.storage import save


@saved("PolicyTree")
class PolicyTree(BaseEstimator):
    """The tree whose actions earn the greatest total reward, by an exact search.

    depth: at most this many questions lead to an action, from 0 to 3. Ties go to the tree with fewer leaves.
    min_rows: the least size of a leaf.
    n_jobs: threads; by default, one a core within the environment's limits. Results do not depend on it.
    """

    nodes_: tuple[Node, ...]  # The root first, and each node before its children.
    actions_: tuple[Any, ...]  # The rewards' column labels.
    _variables: tuple[Variable, ...]  # Those that the nodes ask about.
    _reader: Block

    def __init__(self, depth: int = 2, min_rows: int = 20, n_jobs: int | None = None) -> None:
        self.depth = depth
        self.min_rows = min_rows
        self.n_jobs = n_jobs

    def fit(self, rewards: Any, X: Any, *, sample_weight: Any = None) -> Self:
        """`rewards` (n, K) holds what each row gains from each action; higher is better."""
        table, tables = as_table(rewards, "rewards"), covariate_tables(X, None)
        sizes = extents({"rewards": table, **tables})
        if sample_weight is not None:
            weights, index = as_series(sample_weight, "sample_weight")
            sizes["sample_weight"] = (len(weights), index)
        shared_index(sizes)
        if not tables or 0 in tables["X"].shape:
            raise InputError("A policy tree needs X, with at least one row and one column")
        values = _read_rewards(table)
        if sample_weight is not None:
            values *= roles.read_weights(weights)[:, None]
        encoding, x = learn_encoding(tables, len(values))
        candidates = Candidates.of(encoding, x, range(len(encoding.columns)))
        nodes = candidates.search(values, self.depth, self.min_rows, self.n_jobs)
        return self._keep(nodes, candidates, table.labels or range(table.shape[1]))

    def _keep(self, nodes: Sequence[Node], candidates: Candidates, actions: Sequence[Any]) -> Self:
        self.nodes_, self._variables, self._reader = candidates.standalone(nodes)
        self.actions_ = tuple(actions)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's action, as a position from 0 to K − 1. By name, X needs only the tree's columns."""
        check_is_fitted(self)
        return actions_of(self.nodes_, read_values(self._reader, X))

    def leaves(self) -> pd.DataFrame:
        """Each leaf's rule and action, and the count and share of the fitted rows in it."""
        check_is_fitted(self)
        rows = [
            (rule, self.actions_[node.action], node.rows, node.rows / self.nodes_[0].rows)
            for node, rule in leaf_rules(self.nodes_, self._variables)
        ]
        return pd.DataFrame(rows, columns=["rule", "action", "rows", "share"])

    def rules(self, name: str = "action") -> str:
        """A line for each leaf, in which the action is called `name`."""
        return "\n".join(
            f"{'For everyone' if len(self.nodes_) == 1 else f'If {rule}'}: {name} = {action} ({rows:,} rows)"
            for rule, action, rows, _ in self.leaves().itertuples(index=False)
        )

    def plot(self, ax: Axes | None = None, name: str = "action") -> Axes:
        """Draw the tree."""
        check_is_fitted(self)
        return draw_tree(self.nodes_, self._variables, [f"{name} = {action}" for action in self.actions_], ax)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted tree for `causalgp.load`. It holds no row."""
        check_is_fitted(self)
        save(self, path, {each.column: each.column.withholding(each.rare_levels) for each in self._variables})

    def __str__(self) -> str:
        return self.rules() if hasattr(self, "nodes_") else repr(self)


def _read_rewards(table: Table) -> np.ndarray:
    """A fresh (n, K) array."""
    if table.shape[1] < 2:
        raise InputError(f"rewards needs a column for each of at least 2 actions; got shape {table.shape}")
    columns = []
    for label, series in pd.DataFrame(table.select(list(range(table.shape[1])))).items():
        subject = f"Column {label!r} of rewards"
        check_complete(series, subject)
        columns.append(as_numbers(series, subject))
        check_magnitude(columns[-1], subject)
    return np.column_stack(columns)
