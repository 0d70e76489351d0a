"""The largest inputs accepted, checked from shapes before anything is copied."""

from causalgp.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 1_000_000_000  # 8 GB as float64.
MAX_MAGNITUDE = 1e100  # Keeps sums of squares finite.
SMALLEST_NAMED_GROUP = 5  # To describe fewer rows could identify someone.


def check_rows(rows: int, role: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"{role} has {rows:,} rows; the limit in memory is {MAX_ROWS:,}. Use a sample or batches"
        )


def check_encoded_shape(rows: int, columns: int, cause: str = "") -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The covariates need {columns:,} encoded columns; the limit is {MAX_COLUMNS:,}{cause}"
        )
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"The covariates need {rows:,} rows of {columns:,} encoded columns; "
            f"the limit is {MAX_CELLS:,} cells{cause}"
        )
