"""How effects are shown to a reader: their scale, their unit and their precision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from causalgp.estimate import Estimate

_MOST_DECIMALS = 6
_LARGEST_IN_FULL = 1e12
_LEAST_WITH_A_MARK = 10_000  # So that years have no thousands mark.
_LEAST_P_VALUE = 0.001


def decimals_for(size: float, digits: int) -> int:
    """The decimal places that show this many significant digits of a number of this size."""
    return max(digits - 1 - math.floor(math.log10(size or 1)), 0)


def number(value: float, decimals: int) -> str:
    if math.isnan(value):
        return "–"
    in_full = decimals <= _MOST_DECIMALS and abs(value) < _LARGEST_IN_FULL
    mark = "," if abs(value) >= _LEAST_WITH_A_MARK else ""
    return (f"{value:z{mark}.{decimals}f}" if in_full else f"{value:z.3g}").replace("-", "−")


def plain(value: float) -> str:
    """A value of a column or a setting, with the digits that it has."""
    return f"{value:z{',' if abs(value) >= _LEAST_WITH_A_MARK else ''}.12g}".replace("-", "−")


def p_value(value: float) -> str:
    return f"<{_LEAST_P_VALUE}" if value < _LEAST_P_VALUE else number(value, 3)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_prose(items: Sequence[object]) -> str:
    """Such as: a, b and c."""
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def percent(share: float) -> str:
    """Never rounds to none or all."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def level(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


@dataclass(frozen=True)
class Units:
    factor: float
    name: str | None
    decimals: int

    @classmethod
    def for_estimate(cls, average: Estimate, proportion: bool, unit: str | None) -> Self:
        """Proportions become percentage points. The standard error keeps two significant digits."""
        factor = 100 if proportion else 1
        return cls(
            factor, "percentage points" if proportion else unit, decimals_for(factor * average.stderr, 2)
        )

    def number(self, value: float) -> str:
        return number(self.factor * value, self.decimals)

    def amount(self, value: float) -> str:
        return f"{self.number(value)} {self.name or ''}".strip()

    def mean(self, value: float) -> str:
        """An arm's mean outcome, as opposed to a difference."""
        return f"{self.number(value)}%" if self.factor != 1 else self.amount(value)

    def span(self, lower: float, upper: float) -> str:
        return "–" if math.isnan(lower) else f"{self.number(lower)} to {self.number(upper)}"

    def axis(self, quantity: str) -> str:
        return f"{quantity} ({self.name})" if self.name else quantity
