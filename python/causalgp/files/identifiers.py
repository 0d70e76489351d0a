"""Tell a column that names rows from one that describes them."""

import re

import pandas as pd

from causalgp.errors import InputError
from causalgp.files.columns import ColumnParser

_NAMES = re.compile(
    r"(.* )?(id|ids|identifier|uuid|guid|seqn|mrn|ssn)|id .*"
    r"|(pat|patient|subj|usubj|subject|person|case|p|hh)id"
    r"|index|(row|record|serial|patient|subject|participant|case) (no|nr|num|number|key|code)|row|unnamed 0"
)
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
    """Whether the contents alone show an identifier. Raises where it may as well be a covariate."""
    present = values.dropna()
    distinct = present.nunique()
    if pd.api.types.is_string_dtype(values):
        if distinct > 10 and 2 * distinct > len(present):
            return True
        doubtful = has_identifier_name(name) and distinct > _MOST_SITES
    elif pd.api.types.is_float_dtype(values) and distinct > 2 and (present == present.round()).all():
        unique = distinct == len(present)
        if unique and distinct >= 20 and present.max() - present.min() < 1.2 * distinct:
            return True
        doubtful = has_identifier_name(name) or (unique and distinct >= _FEWEST_ROWS_TO_JUDGE)
    else:
        doubtful = False
    if doubtful:
        raise InputError(
            f"Column {name!r} may be an identifier ({distinct:,} distinct values in {len(present):,} rows). "
            "Name it in --id to leave it out, in --keep to adjust for it, "
            "or in --categorical if it labels groups."
        )
    return False
