"""The input layer, saving and importing, beside what a user would otherwise call."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from pages import Table
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import check_array

import causalgp as cg
from causalgp.inputs import make_cohort
from timings.answers import round_trip
from timings.clock import output_of, seconds
from timings.large import MILLION


def _with_text_and_gaps(rng: np.random.Generator, numbers: pd.DataFrame) -> pd.DataFrame:
    mixed = numbers.copy()
    for name in mixed.columns[:3]:
        mixed[name] = mixed[name].mask(rng.random(MILLION) < 0.05)
    for name, dtype in zip(mixed.columns[-5:], ["str"] * 3 + ["category"] * 2, strict=True):
        mixed[name] = pd.Series(rng.choice(["north", "south", "east", "west"], MILLION), dtype=dtype)
    return mixed


def inputs(_: Path | None) -> Table:
    """Checking, encoding and saving a million rows of 25 columns, and importing"""
    rng = np.random.default_rng(0)
    y, t = rng.normal(size=MILLION), rng.random(MILLION) < 0.5
    numbers = pd.DataFrame(rng.normal(size=(MILLION, 25))).add_prefix("x")
    mixed = _with_text_and_gaps(rng, numbers)
    encoder = make_column_transformer(
        (SimpleImputer(add_indicator=True), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(drop="if_binary", sparse_output=False),
    )
    row, model = mixed[:100].dropna()[:1], cg.NearestNeighbors().fit(y, t, X=numbers)
    imports = [
        [sys.executable, "-c", f"from {name}"]
        for name in ("causalgp import CMGP", "econml.dml import CausalForestDML")
    ]
    rows = [
        (
            "Check and copy numbers",
            "`check_array`",
            seconds(make_cohort, y, t, numbers),
            seconds(lambda: check_array(numbers, order="C", copy=True)),
        ),
        (
            "Encode text and gaps",
            "`ColumnTransformer`",
            seconds(make_cohort, y, t, mixed),
            seconds(encoder.fit_transform, mixed),
        ),
        (
            "Encode one new row",
            "`ColumnTransformer`",
            seconds(make_cohort(y, t, mixed).encoding.transform, row),
            seconds(encoder.transform, row),
        ),
        (
            "Save and load",
            "joblib, with no checksum",
            seconds(round_trip, model),
            seconds(round_trip, vars(model)),
        ),
        ("Start and import", "EconML", *(seconds(output_of, command) for command in imports)),
    ]
    return Table(pd.DataFrame(rows, columns=["Task", "Peer", "causalgp (s)", "Peer (s)"]))
