"""The optional columns of a study: events, exposures, sampling weights and clusters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causalgp.errors import InputError, listing
from causalgp.inputs.columns import as_numbers, check_magnitude, kind_of, tally
from causalgp.inputs.labels import Label, describe, factorize, label_key, label_order, yes_no
from causalgp.inputs.vectors import check_complete

ROLES = ("event", "exposure", "clusters", "sample_weight")


def read_event(series: pd.Series) -> np.ndarray:
    """True where the time ended in the event, and False where it was censored."""
    subject = _subject("event", series)
    codes, labels = factorize(series, subject)
    if (answers := yes_no(labels)) is not None:
        return answers[codes] == 1
    found = ", ".join(f"{label!r} in {rows:,}" for label, rows in tally(codes, labels).most_common(5))
    several = len(set(map(label_key, labels))) > 2
    raise InputError(
        f"{subject} must be 1, true or yes for the event and 0, false or no for censoring (rows: {found})"
        + (". Competing risks are not modelled; recode it as one event" if several else "; recode it")
    )


def read_time(series: pd.Series) -> np.ndarray:
    """Times to an event or to censoring. Durations become days."""
    return _amounts(series, describe("time", str(series.name)))


def read_exposure(series: pd.Series) -> np.ndarray:
    """The time or size over which each count arose. Durations become days."""
    subject = _subject("exposure", series)
    values = _amounts(series, subject)
    _refuse(values == 0, series, f"{subject} is 0", "such rows say nothing of a rate, so leave them out")
    return values


def read_weights(series: pd.Series) -> np.ndarray:
    """Sampling weights, on the user's scale. A weight of zero keeps a row out of every average."""
    return _amounts(series, _subject("sample_weight", series))


def read_clusters(series: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each row's position among the sorted labels, and those labels."""
    subject = _subject("clusters", series)
    if series.dtype.kind in "iu":
        check_complete(series, subject)
        codes, levels = pd.factorize(series, sort=True)
        return codes.astype(np.int64), pd.Index(np.asarray(levels.tolist()))
    codes, labels = factorize(series, subject)
    ordered = sort_clusters(labels)
    return ordered.get_indexer(pd.Index(labels)).astype(np.int64)[codes], ordered


def sort_clusters(labels: Sequence[Label]) -> pd.Index:
    return pd.Index(sorted(set(labels), key=lambda label: (label_order(label), repr(label))))


def check_roles(given: Sequence[str], has_outcome: bool) -> None:
    """Refuse a set of roles that describes no study."""
    kinds = [role for role in ("event", "exposure") if role in given]
    if len(kinds) == 2:
        raise InputError("Give `event` for a censored time or `exposure` for a count, not both")
    if kinds and not has_outcome:
        raise InputError(f"`{kinds[0]}` describes the outcome, but Y is None")


def check_counts(y: np.ndarray, series: pd.Series) -> None:
    _refuse(y < 0, series, f"{describe('outcome', str(series.name))} is negative", "`exposure` is for counts")


def check_arms(
    levels: Sequence[Label],
    *,
    events: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    clusters: np.ndarray | None = None,
) -> None:
    """Refuse an arm that cannot be estimated, given each arm's number of events, of rows with a positive
    weight, and of clusters.
    """
    for arm, level in enumerate(levels):
        if weights is not None and weights[arm] < 2:
            raise InputError(
                f"`sample_weight` is positive in {weights[arm]:.0f} of the rows of the arm {level!r}; "
                "each arm needs at least 2"
            )
        if events is not None and events[arm] == 0:
            raise InputError(
                f"The arm {level!r} has no event, so its survival cannot be estimated. Check that `event` "
                "is 1 for the event and 0 for censoring"
            )
        if clusters is not None and clusters[arm] < 2:
            raise InputError(
                f"The arm {level!r} lies in one cluster, so its effect cannot be told from that cluster's; "
                "each arm needs at least 2 clusters"
            )


def _subject(role: str, series: pd.Series) -> str:
    return f"`{role}`" if series.name == role else f"`{role}` (the column {series.name!r})"


def _amounts(series: pd.Series, subject: str) -> np.ndarray:
    """A fresh float64 array of complete, finite values that are not negative."""
    check_complete(series, subject)
    if kind_of(series, subject) == "duration":
        series = pd.to_timedelta(series) / pd.Timedelta(days=1)
    values = as_numbers(series, subject).copy()
    check_magnitude(values, subject)
    _refuse(values < 0, series, f"{subject} is negative", "correct or leave out those rows")
    return values


def _refuse(wrong: np.ndarray, series: pd.Series, fault: str, remedy: str) -> None:
    if wrong.any():
        first = int(wrong.argmax())
        raise InputError(
            f"{fault} in {wrong.sum():,} of {len(wrong):,} rows, first in row "
            f"{listing(series.index[[first]].tolist())} ({series.iloc[first]}); {remedy}"
        )
