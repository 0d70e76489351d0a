"""Where each covariate, and the marker of its gaps, lies among the encoded columns."""

from dataclasses import dataclass

import numpy as np

from causalgp.inputs import Encoding


@dataclass(frozen=True)
class Covariate:
    columns: slice
    marker: int | None  # None if it had no gap at fit.
    category: bool


def covariates(encoding: Encoding) -> list[Covariate]:
    found, start = [], 0
    for block in encoding.blocks.values():
        markers = {name: start + len(block.means) + k for k, name in enumerate(block.missing_counts)}
        for column in block.columns:
            stop = start + len(column.encoded_names)
            found.append(Covariate(slice(start, stop), markers.get(column.name), column.kind == "category"))
            start = stop
        start += len(markers)
    return found


def marker_columns(encoding: Encoding) -> np.ndarray:
    return np.array([part.marker for part in covariates(encoding) if part.marker is not None], dtype=int)


def marked_gaps(encoding: Encoding, x: np.ndarray) -> np.ndarray:
    """The cells of encoded rows that their markers show to be filled, as a mask of x's shape."""
    gaps = np.zeros(x.shape, dtype=bool)
    for covariate in covariates(encoding):
        if covariate.marker is not None:
            gaps[:, covariate.columns] = x[:, [covariate.marker]] > 0
    return gaps
