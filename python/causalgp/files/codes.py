"""Value labels: Stata and SPSS store codes, and words for some or all of them."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalgp.errors import InputError, listing
from causalgp.files.table import option, tidy

_LONGEST_SCALE = 10  # Steps between the labelled ends of a rating scale. One from 0 to 100 is taken too.


def code_text(code: Any) -> str:
    return str(code).removesuffix(".0")


def label_texts(labels: Mapping[Any, str]) -> dict[str, str]:
    """The label of each code, both as text. Codes that share a label are told apart, as `Other (3)`."""
    texts = {code_text(code): tidy(label) for code, label in labels.items()}
    uses = Counter(texts.values())
    return {
        code: label if uses[label] == 1 else f"{label} ({code})"
        for code, label in texts.items()
        if label not in ("", code)
    }


def check_amounts(values: pd.Series, labels: Mapping[str, str]) -> None:
    """Refuse labelled codes among numbers, unless they are amounts too: 0, `90 or more`, or points on a scale
    whose ends are labelled.
    """
    words = pd.Series(list(labels.values()), pd.to_numeric(list(labels), errors="coerce"), dtype=object)
    coded, bare = values[values.isin(words.index)].dropna(), values[~values.isin(words.index)]
    low, high = words.index[words.index < bare.min()].max(), words.index[words.index > bare.max()].min()
    is_scale = high - low <= _LONGEST_SCALE or (low, high) == (0, 100)
    doubtful = [
        code
        for code in np.unique(coded).tolist()
        if code != 0
        and not (is_scale and low <= code <= high)
        and not re.search(rf"(?<![0-9]){re.escape(code_text(code))}(?![0-9])", words[code])
    ]
    if doubtful:
        name, shown = values.name, listing(f"{code_text(code)} = {words[code]}" for code in doubtful)
        gap, keep = option("--missing", f"{name}={code_text(doubtful[-1])}"), option("--keep", str(name))
        raise InputError(
            f"Column {name!r}, row {coded.isin(doubtful).idxmax()}: the labelled codes {shown} may not be "
            f"amounts. Give {gap} for each that marks a gap, or {keep} to use the codes as numbers."
        )
