"""Tell a column that names rows from one that describes them. Where either may be so, the user decides."""

import re

import pandas as pd

from causalgp.errors import InputError
from causalgp.files.columns import ColumnParser

_NAMES = re.compile(
    r"(.* )?(id|ids|identifier|uuid|guid|seqn|mrn|ssn|email)|id .*"
    r"|(pat|patient|subj|usubj|subject|person|case|p|hh)id|index|row|rownames|obs|unnamed 0"
    r"|(row|record|serial|patient|subject|participant|respondent|person|case)( (no|nr|num|number|key|code))?"
)
_NAME_OR_SERIAL = (
    r"[^0-9]*[0-9]*|.*@.*|[0-9A-Fa-f-]{32,}"  # Unlike 2019w07 and 120/80, these measure nothing.
)
_FEWEST_VALUES = 20
_FEWEST_ROWS_TO_JUDGE = 50
_MOST_SITES = 50


def has_identifier_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(_NAMES.fullmatch(re.sub(r"[\W_]+", " ", words).strip().lower()))


def is_named_identifier(name: str, parser: ColumnParser) -> bool:
    """Whether name and contents agree. Judged on text, as identifiers mix numbers with words."""
    if not has_identifier_name(name):
        return False
    labels = parser.labels(name)
    return 2 * labels.nunique() > labels.count()


def is_unnamed_identifier(name: str, values: pd.Series) -> bool:
    """Whether the contents alone show an identifier. Raises where it may as well be a confounder."""
    present = values.dropna()
    distinct = present.nunique()
    if pd.api.types.is_string_dtype(values):
        varied = distinct > _FEWEST_VALUES // 2 and 2 * distinct > len(present)
        if varied and distinct >= 0.9 * len(values) and present.str.fullmatch(_NAME_OR_SERIAL).all():
            return True
        doubtful = varied or (has_identifier_name(name) and distinct > _MOST_SITES)
    elif pd.api.types.is_float_dtype(values) and distinct > 2 and (present == present.round()).all():
        counter = distinct >= _FEWEST_VALUES and present.max() - present.min() < 1.2 * distinct
        unique = distinct == len(present) and (counter or distinct >= _FEWEST_ROWS_TO_JUDGE)
        doubtful = unique or has_identifier_name(name)
    else:
        doubtful = False
    if doubtful:
        raise InputError(
            f"Column {name!r} may be an identifier ({distinct:,} distinct values in {len(present):,} rows, "
            f"such as {str(present.iloc[0]).removesuffix('.0')[:60]!r} in row {present.index[0]}). Name it "
            "in --exclude or --id to leave it out, in --keep to adjust for it, or in --categorical if it "
            "labels groups. Dates need --date-format."
        )
    return False
