"""How effects are shown to a reader: their scale, their unit and their precision."""

import math
from dataclasses import dataclass
from typing import Self

from causalgp.estimate import Estimate

_MOST_DECIMALS = 6
_LARGEST_IN_FULL = 1e12


def decimals_for(size: float, digits: int) -> int:
    """The decimal places that show this many significant digits of a number of this size."""
    return max(digits - 1 - math.floor(math.log10(size or 1)), 0)


def number(value: float, decimals: int) -> str:
    if math.isnan(value):
        return "–"
    in_full = decimals <= _MOST_DECIMALS and abs(value) < _LARGEST_IN_FULL
    return (f"{value:z,.{decimals}f}" if in_full else f"{value:z.3g}").replace("-", "−")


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
    def for_estimate(cls, average: Estimate, binary: bool, unit: str | None) -> Self:
        """Risks become percentage points. The standard error keeps two significant digits."""
        factor = 100 if binary else 1
        return cls(factor, "percentage points" if binary else unit, decimals_for(factor * average.stderr, 2))

    def number(self, value: float) -> str:
        return number(self.factor * value, self.decimals)

    def amount(self, value: float) -> str:
        return f"{self.number(value)} {self.name or ''}".strip()

    def span(self, lower: float, upper: float) -> str:
        return "–" if math.isnan(lower) else f"{self.number(lower)} to {self.number(upper)}"

    def axis(self, quantity: str) -> str:
        return f"{quantity} ({self.name})" if self.name else quantity
