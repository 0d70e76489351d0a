"""Output that is safe: CSV that a spreadsheet opens without running anything, and all files or none."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
from pyarrow.csv import write_csv

from causalgp.errors import InputError
from causalgp.storage import atomic_write

_FORMULA_START = re.compile(r"^(?![+-][0-9.]+$)(?=\s*[=+\-@]|[\t\r])")


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Text that would run as a formula gets a leading apostrophe, in the header and in the cells."""
    safe = frame.copy()
    for name in safe.select_dtypes(exclude=["number", "bool", "boolean"]):
        safe[name] = safe[name].astype(object).map(_as_text, na_action="ignore").astype("string")
    table = pa.Table.from_pandas(safe, preserve_index=False).rename_columns(list(map(_as_text, safe)))
    content = BytesIO()
    write_csv(table, content)
    return content.getvalue()


def _as_text(value: object) -> str:
    return _FORMULA_START.sub("'", str(value))


def check_writable(paths: Sequence[Path]) -> None:
    """Raise now what writing these files would raise after a long fit. Nothing is created or changed."""
    for path in paths:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"{str(folder)!r} is a file, so {path.name} cannot be written inside it.")
        if not os.access(folder, os.W_OK):
            raise InputError(f"The folder {str(folder)!r} is not writable.")
        if path.is_file():
            path.open("r+b").close()  # Fails if it is read-only, or held open by a spreadsheet on Windows.
        elif path.exists():
            raise InputError(f"{str(path)!r} is not a regular file, so it cannot be replaced.")


@contextmanager
def replaced_together(paths: Sequence[Path]) -> Iterator[list[BinaryIO]]:
    """A stream for each path. No file is replaced until all of them are on disk."""
    check_writable(paths)
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        streams = [stack.enter_context(atomic_write(path)) for path in paths]
        yield streams
        for stream in streams:
            stream.flush()
            os.fsync(stream.fileno())
