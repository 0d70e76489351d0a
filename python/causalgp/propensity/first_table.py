"""A journal's first table: who was in each arm, before and after adjustment."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalgp.averaging.checks import sampling_weights
from causalgp.averaging.sandwich import effective_sizes
from causalgp.gaps.layout import covariates
from causalgp.inputs import Cohort, make_cohort
from causalgp.options import whole_number
from causalgp.propensity.balance_table import arm_statistics, read_weights
from causalgp.terms import Term, terms_of

_SD_DIGITS = 3  # Significant digits of an SD, whose decimals the mean then shares.
_MOST_DECIMALS = 6


def table_one(
    T: Any,
    *,
    X: Any,
    W: Any = None,
    weights: Any = None,
    sample_weight: Any = None,
    labels: Mapping[str, str] | None = None,
    treated: Any = None,
    control: Any = None,
    min_rows: int = 1,
) -> pd.DataFrame:
    """Each arm's n (%) or mean (SD) of the recorded values, with missing counts and SMDs, as text to print.

    Rows are indexed by (variable, level), with `labels` in place of the columns' names. There is a column for
    each arm, the control first, and one of SMDs: with more than two arms, the largest against the control.
    With `weights`, such as an estimator's `weights_`, the same columns follow with ", adjusted".

    n counts rows. Percentages and means are under `sample_weight`. An adjusted count is the weighted
    percentage of the arm's rows with any weight. A count that would reveal a group of under `min_rows` rows
    is given as a bound, without its SMD.
    """
    whole_number("min_rows", min_rows, 1)
    cohort = make_cohort(None, T, X, W, treated=treated, control=control, sample_weight=sample_weight)
    after = read_weights(weights, cohort)
    pairs = [arm_statistics(cohort, after, (0, arm)) for arm in range(1, len(cohort.levels))]
    smds = np.array([pair.smd() for pair in pairs])
    largest = np.take_along_axis(smds, np.abs(smds).argmax(axis=0)[None], axis=0)[0]
    means = np.stack([pairs[0].means[:, 0], *(pair.means[:, 1] for pair in pairs)], axis=1)
    variances = np.stack([pairs[0].variances[:, 0], *(pair.variances[:, 1] for pair in pairs)], axis=1)

    names = [f"{cohort.treatment_name} = {level}" for level in cohort.levels]
    stages = []
    for stage, under in enumerate([sampling_weights(cohort)] + [after] * (weights is not None)):
        cells = _Cells(cohort, under, min_rows, adjusted=stage == 1)
        keys, rows = zip(
            *cells.rows(pairs[0].binary, means[stage], variances[stage], largest[stage]), strict=True
        )
        stages.append(pd.DataFrame(rows, columns=[name + ", adjusted" * stage for name in (*names, "SMD")]))
    named = [("n" if name is None else (labels or {}).get(name) or name, level) for name, level in keys]
    table = pd.concat(stages, axis=1).set_axis(pd.MultiIndex.from_tuples(named, names=["variable", "level"]))
    is_weighted = weights is not None or sample_weight is not None
    return table.iloc[np.delete(np.arange(len(table)), [] if is_weighted else [1])]


class _Cells:
    """The text of one stage: a cell for each arm, then the SMD."""

    def __init__(self, cohort: Cohort, weights: np.ndarray, min_rows: int, adjusted: bool) -> None:
        self._cohort, self._weights, self._min_rows, self._adjusted = cohort, weights, min_rows, adjusted
        self._used = weights > 0

    def rows(
        self, binary: np.ndarray, means: np.ndarray, variances: np.ndarray, smds: np.ndarray
    ) -> Iterator[tuple[tuple[str | None, str], list[str]]]:
        """Each row's (covariate, level) and cells, given the encoded columns' statistics, (K, d) or (d,)."""
        cohort, terms = self._cohort, terms_of(self._cohort)
        yield (None, "rows"), [*(f"{size:,}" for size in self._count(self._used)), ""]
        yield (None, "effective"), [*(f"{size:,.0f}" for size in effective_sizes(cohort, self._weights)), ""]
        for covariate in covariates(cohort.encoding):
            gaps = None if covariate.marker is None else cohort.x[:, covariate.marker] == 1
            recorded = self._used if gaps is None else self._used & ~gaps
            for term in terms[covariate.columns]:
                j, name = term.position, term.covariate
                if term.kind == "cycle":
                    continue
                if term.level is None and not (binary[j] and term.kind == "number"):
                    yield (
                        (name, "mean (SD)"),
                        self._spread(term, recorded, means[:, j], variances[:, j], smds[j]),
                    )
                    continue
                ones = cohort.x[:, j] == 1
                if term.other_level is not None:
                    yield (name, term.other_level), self._share(~ones, recorded, 1 - means[:, j], -smds[j])
                yield (name, term.level or "n (%)"), self._share(ones, recorded, means[:, j], smds[j])
            if gaps is not None:
                yield (
                    (name, "missing"),
                    self._share(gaps, self._used, means[:, covariate.marker], float(smds[covariate.marker])),
                )

    def _count(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self._cohort.arm[rows], minlength=len(self._cohort.levels))

    def _share(self, rows: np.ndarray, among: np.ndarray, shares: np.ndarray, smd: float) -> list[str]:
        counts, sizes = self._count(rows & among), self._count(among)
        few, nearly_all = ((part > 0) & (part < self._min_rows) for part in (counts, sizes - counts))
        shown = shares.clip(0, 1) * sizes if self._adjusted else counts
        cells = [
            "" if np.isnan(share) else f"{n:,.0f} ({abs(share):.1%})"
            for n, share in zip(shown, shares, strict=True)
        ]
        for arm in np.flatnonzero(few | nearly_all):
            most = sizes[arm] - self._min_rows
            cells[arm] = f"<{self._min_rows}" if few[arm] or most < 0 else f">{most:,}"
        return [*cells, "" if (few | nearly_all).any() else _smd(smd)]

    def _spread(
        self, term: Term, among: np.ndarray, means: np.ndarray, variances: np.ndarray, smd: float
    ) -> list[str]:
        hidden, sds = self._count(among) < self._min_rows, np.sqrt(variances)
        largest = np.fmax.reduce(sds, initial=0)
        decimals = max(_SD_DIGITS - 1 - int(np.floor(np.log10(largest))), 0) if largest > 0 else _SD_DIGITS

        def cell(mean: float, sd: float) -> str:
            if term.kind == "date":
                return f"{term.show(np.floor(mean))} ({sd:.0f} days)"
            form = f".{decimals}f" if decimals <= _MOST_DECIMALS else f".{_SD_DIGITS}g"
            return f"{mean:z{form}} ({sd:{form}})" + " days" * (term.kind == "duration")

        cells = ["" if hide else cell(mean, sd) for hide, mean, sd in zip(hidden, means, sds, strict=True)]
        return [*cells, "" if hidden.any() else _smd(smd)]


def _smd(value: float) -> str:
    return "" if np.isnan(value) else f"{value:z.3f}"
