"""The covariates that a tree may ask about, and the core's search over them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from causalgp import _policy
from causalgp.inputs import Encoding
from causalgp.inputs.encoding import Block
from causalgp.options import thread_count, whole_number
from causalgp.policy.covariates import reader_of
from causalgp.policy.rules import Node, Variable
from causalgp.terms import rare_codes, recorded_values


def check_depth(depth: Any) -> int:
    return whole_number("depth", depth, 0, _policy.MAX_DEPTH)


@dataclass(frozen=True, eq=False)
class Candidates:
    block: Block
    chosen: tuple[int, ...]  # Positions among the block's covariates.
    values: np.ndarray  # (n, len(chosen)). A covariate's rare levels all have the code of the first.
    rare_levels: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, encoding: Encoding, x: np.ndarray, chosen: Iterable[int], *, pool_rare: bool = False) -> Self:
        """These of X's covariates in encoded rows. With `pool_rare`, no question parts rare levels."""
        block, positions = encoding.blocks["X"], tuple(chosen)
        values = recorded_values(encoding, x, positions)
        rare_levels = []
        for j, codes in zip(positions, values.T, strict=True):
            rare = rare_codes(block.columns[j], codes) if pool_rare and block.columns[j].levels else ()
            if rare:
                codes[np.isin(codes, rare)] = rare[0]
            rare_levels.append(rare)
        return cls(block, positions, values, tuple(rare_levels))

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    def search(self, rewards: np.ndarray, depth: Any, min_rows: Any, n_jobs: Any) -> list[Node]:
        """The best tree's nodes, which ask about the columns of `values`."""
        categorical = [bool(self.block.columns[j].levels) for j in self.chosen]
        sizes = check_depth(depth), whole_number("min_rows", min_rows, 1)
        found = _policy.search(rewards, self.values, *sizes, categorical, thread_count(n_jobs))
        return [Node(*node) for node in found]

    def standalone(self, nodes: Sequence[Node]) -> tuple[tuple[Node, ...], tuple[Variable, ...], Block]:
        """The nodes renumbered for the covariates that they use, those, and the block that reads them."""
        used = sorted({node.column for node in nodes if node.yes >= 0})

        def renumbered(node: Node) -> Node:
            rare = self.rare_levels[node.column]
            levels = {*node.levels, *rare} if rare and rare[0] in node.levels else node.levels
            return node._replace(column=used.index(node.column), levels=sorted(levels))

        return (
            tuple(node if node.yes < 0 else renumbered(node) for node in nodes),
            tuple(map(self._variable, used)),
            reader_of(self.block, [self.chosen[k] for k in used]),
        )

    def _variable(self, k: int) -> Variable:
        column, gaps = self.block.columns[self.chosen[k]], np.isnan(self.values[:, k])
        distinct = np.unique(self.values[~gaps, k])
        pair = tuple(distinct.tolist()) if len(distinct) == 2 and not column.levels else ()
        return Variable(column, bool(gaps.any()), pair, self.rare_levels[k])


def leaves_of(nodes: Sequence[Node], values: np.ndarray) -> np.ndarray:
    """The position of each row's leaf."""
    return _policy.leaves(nodes, values)


def actions_of(nodes: Sequence[Node], values: np.ndarray) -> np.ndarray:
    return np.array([node.action for node in nodes])[leaves_of(nodes, values)]
