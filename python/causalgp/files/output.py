"""CSV that a spreadsheet can open without running anything."""

import re

import pandas as pd

_FORMULA_START = re.compile(r"^(?![+-][0-9.]+$)(?=\s*[=+\-@]|[\t\r])")


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Text that would run as a formula gets a leading apostrophe, in the header and in the cells."""
    safe = frame.copy()
    for name in safe.select_dtypes(exclude=["number", "bool", "boolean"]):
        safe[name] = safe[name].map(_as_text, na_action="ignore")
    return safe.to_csv(index=False, header=list(map(_as_text, safe)), float_format="%.10g").encode()


def _as_text(value: object) -> str:
    return _FORMULA_START.sub("'", str(value))
