"""Turn warnings into notes for the report."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from causalgp.errors import CausalWarning


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Yield a list that gains the text of each distinct CausalWarning. Other warnings are shown as usual."""
    notes: list[str] = []
    with warnings.catch_warnings():
        show = warnings.showwarning

        def collect(message: Warning | str, category: type[Warning], *where: object) -> None:
            if not issubclass(category, CausalWarning):
                show(message, category, *where)  # type: ignore[arg-type]
            elif str(message) not in notes:
                notes.append(str(message))

        warnings.simplefilter("always", CausalWarning)
        warnings.showwarning = collect  # type: ignore[assignment]
        yield notes
