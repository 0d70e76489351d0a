"""The search for a policy tree; cpp/include/causalgp/policy.hpp has the contracts."""

from collections.abc import Sequence

import numpy as np

# (action, rows, column, threshold, levels, gaps, yes, no)
type _Node = tuple[int, int, int, float, Sequence[int], bool, int, int]

MAX_DEPTH: int

def search(
    rewards: np.ndarray, x: np.ndarray, depth: int, min_rows: int, categorical: list[bool], threads: int
) -> list[_Node]: ...
def leaves(nodes: Sequence[_Node], x: np.ndarray) -> np.ndarray: ...
