"""Turn warnings into notes for the report, and refusals into reasons for leaving a step out."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from causalgp.errors import CausalWarning, InputError, RowError

_ESTIMATORS_OPTIONS = ("caliper", "distance", "exact", "max_smd", "replace", "scale", "score_model")
# A last sentence of advice, such as "Use a narrower caliper, replace=True, or weighting."
_FOREIGN_ADVICE = re.compile(
    rf"[.;] (?:[Uu]se|Consider|Give)\b[^.']*\b(?:{'|'.join(_ESTIMATORS_OPTIONS)})=[^.]*\.?$"
)


def without_foreign_advice(message: str) -> str:
    """An estimator's message, less any advice to set an option that an analysis does not take."""
    return _FOREIGN_ADVICE.sub(".", message)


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


class Attempts:
    """Runs steps that the data may not allow. `skipped` has each reason, in `tell`'s words."""

    def __init__(self, tell: Callable[[str], str]) -> None:
        self.skipped: dict[str, str] = {}
        self._tell = tell

    def __call__[Result](self, name: str, step: Callable[[], Result]) -> Result | None:
        try:
            return step()
        except InputError as error:
            reason = error.finding if isinstance(error, RowError) else str(error)
            self.skipped[name] = self._tell(reason).rstrip(".") + "."
            return None
