"""Matching loops; cpp/include/causalgp/matching.hpp has the contracts."""

import numpy as np

type _Side = tuple[np.ndarray, np.ndarray, np.ndarray]  # coordinates (n, d), score (n,), stratum (n,)
type _Links = tuple[np.ndarray, np.ndarray, np.ndarray]  # focal, candidate, distance

def match_greedily(focal: _Side, candidates: _Side, ratio: int, caliper: float) -> _Links: ...
def match_nearest(
    focal: _Side, candidates: _Side, multiplicity: np.ndarray, ratio: int, caliper: float
) -> _Links: ...
def ks_distances(values: np.ndarray, masses: np.ndarray) -> list[float]: ...
