"""An average effect with its uncertainty."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr, stdtrit

from causalgp.errors import InputError
from causalgp.schema import saved

SCALES = ("difference", "ratio", "risk_ratio", "odds_ratio")  # The contrasts of two arms' means
HAZARD_RATIO = "hazard_ratio"
TARGETS = ("population", "sample")
LINKS = ("identity", "log", "atanh")

# log(risk ratio) per standard deviation of a continuous outcome, in VanderWeele and Ding's approximation.
_LOG_RATIO_PER_SD = 0.91


def critical_value(alpha: float, degrees_of_freedom: float = math.inf) -> float:
    """The z, or Student's t, for which ±z standard errors cover 1 − alpha."""
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise InputError(f"alpha must lie strictly between 0 and 1 (0.05 gives 95% intervals); got {alpha!r}")
    tail = float(alpha) / 2
    return -float(ndtri(tail) if math.isinf(degrees_of_freedom) else stdtrit(degrees_of_freedom, tail))


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Raise InputError unless the option `name` is one of `choices`."""
    allowed = tuple(choices)
    if value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {value!r}")


def normal_bounds(
    value: ArrayLike,
    stderr: ArrayLike,
    alpha: float,
    link: str = "identity",
    degrees_of_freedom: float = math.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """Elementwise bounds that are normal on the `link` scale; `stderr` is on the scale of `value`."""
    centre = np.asarray(value, dtype=float)
    half = critical_value(alpha, degrees_of_freedom) * np.asarray(stderr, dtype=float)
    if link == "identity":
        return centre - half, centre + half
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if link == "log":
            return centre * np.exp(-half / centre), centre * np.exp(half / centre)
        linked, spread = np.arctanh(centre), half / (1 - centre**2)
        inside = np.abs(centre) < 1  # atanh has no slope at ±1, where the plain interval is cut to range.
        lower = np.where(inside, np.tanh(linked - spread), np.clip(centre - half, -1, 1))
        upper = np.where(inside, np.tanh(linked + spread), np.clip(centre + half, -1, 1))
    return lower, upper


def log_log_band(survival: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bounds of a survival curve. `half` is the half-width on its own scale, which serves at 0 and 1."""
    inside = (survival > 0) & (survival < 1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        power = np.exp(-half / (survival * np.log(survival)))
        lower, upper = survival**power, survival ** (1 / power)
    plain = (survival - half).clip(0), (survival + half).clip(0, 1)
    return np.where(inside, lower, plain[0]), np.where(inside, upper, plain[1])


@saved("Estimate")
@dataclass(frozen=True, repr=False)
class Estimate:
    """An average treatment effect.

    `stderr` is on the scale of `value`. Intervals are normal on the `link` scale, which keeps ratios positive
    and risk differences in [−1, 1]. `arm_means` (control, treated) and `arm_covariance` are kept when known.
    Finite `degrees_of_freedom`, as with few clusters, make the interval and the p-value Student's.
    """

    value: float
    stderr: float
    estimand: str
    scale: str = "difference"
    target: str = "population"
    n: int | None = None
    notes: tuple[str, ...] = ()
    link: str = "identity"
    arm_means: tuple[float, ...] | None = None
    arm_covariance: tuple[tuple[float, ...], ...] | None = None
    degrees_of_freedom: float = math.inf

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, (*SCALES, HAZARD_RATIO))
        check_choice("target", self.target, TARGETS)
        check_choice("link", self.link, LINKS)
        object.__setattr__(self, "value", float(self.value))
        object.__setattr__(self, "stderr", float(self.stderr))
        object.__setattr__(self, "n", None if self.n is None else int(self.n))
        object.__setattr__(self, "notes", tuple(self.notes))
        object.__setattr__(self, "degrees_of_freedom", float(self.degrees_of_freedom))

    @classmethod
    def from_arm_means(
        cls,
        means: ArrayLike,
        covariance: ArrayLike,
        *,
        estimand: str,
        scale: str = "difference",
        binary: bool = False,
        target: str = "population",
        n: int | None = None,
        notes: Iterable[str] = (),
        degrees_of_freedom: float = math.inf,
    ) -> Self:
        """Contrast the mean potential outcomes (control, treated), with a delta-method standard error."""
        check_choice("scale", scale, SCALES)
        arms, spread, notes = np.array(means, dtype=float), np.array(covariance, dtype=float), tuple(notes)
        if binary and ((arms < 0) | (arms > 1)).any():
            if np.abs(arms - arms.clip(0, 1)).max() > 1e-12:
                notes += (f"Estimated risks of {arms[0]:.3g} and {arms[1]:.3g} were limited to [0, 1].",)
            arms = arms.clip(0, 1)
        if scale == "difference":
            value, gradient, link = (
                arms[1] - arms[0],
                np.array([-1.0, 1.0]),
                "atanh" if binary else "identity",
            )
        else:
            value, gradient = _ratio(arms, scale, binary)
            link = "log"
        stderr = math.sqrt(max(gradient @ spread @ gradient, 0.0))
        kept = tuple(arms.tolist()), tuple(map(tuple, spread.tolist()))
        return cls(value, stderr, estimand, scale, target, n, notes, link, *kept, degrees_of_freedom)

    def interval(self, alpha: float = 0.05) -> tuple[float, float]:
        """The (lower, upper) bounds of the 1 − alpha interval."""
        lower, upper = normal_bounds(self.value, self.stderr, alpha, self.link, self.degrees_of_freedom)
        return float(lower), float(upper)

    @property
    def p_value(self) -> float:
        """Two-sided, against no effect: below alpha exactly when the 1 − alpha interval excludes that."""
        distance = self.value
        if self.link == "log":
            distance *= math.log(self.value)
        elif self.link == "atanh" and abs(self.value) < 1:
            distance = math.atanh(self.value) * (1 - self.value**2)
        if self.stderr == 0:
            return float(distance == 0)
        return 2 * float(stdtr(self.degrees_of_freedom, -abs(distance) / self.stderr))

    def e_value(self, outcome_sd: float | None = None, *, alpha: float | None = None) -> float:
        """The risk ratio that a hidden confounder needs, with treatment and outcome, to explain this away.

        With `alpha`, it is for the interval's bound nearest to no effect. A continuous outcome needs
        `outcome_sd`, and the answer is then approximate. A binary one uses the ratio of the arms' risks.
        """
        if (self.scale == "odds_ratio" or self.link == "atanh") and self.arm_means and self.arm_covariance:
            return Estimate.from_arm_means(
                self.arm_means,
                self.arm_covariance,
                estimand=self.estimand,
                scale="ratio",
                degrees_of_freedom=self.degrees_of_freedom,
            ).e_value(alpha=alpha)
        lower, upper = (self.value, self.value) if alpha is None else self.interval(alpha)
        nearest = min(max(0.0 if self.scale == "difference" else 1.0, lower), upper)
        if self.scale == HAZARD_RATIO:  # VanderWeele's (2017) conversion, which holds for common events too.
            log_ratio = math.log((1 - 0.5 ** math.sqrt(nearest)) / (1 - 0.5 ** math.sqrt(1 / nearest)))
        elif self.scale != "difference":
            # The square root of an odds ratio stands in for the risk ratio when the risks are unknown.
            log_ratio = math.log(nearest) / (2 if self.scale == "odds_ratio" else 1)
        elif outcome_sd is not None and outcome_sd > 0:
            log_ratio = _LOG_RATIO_PER_SD * nearest / outcome_sd
        else:
            raise InputError("The E-value of a difference needs outcome_sd, the outcome's standard deviation")
        ratio = math.exp(abs(log_ratio))
        return ratio + math.sqrt(ratio * (ratio - 1))

    def __repr__(self) -> str:
        lower, upper = self.interval()
        rows = "" if self.n is None else f", n = {self.n:,}"
        summary = (
            f"{self.estimand.upper()} ({self.scale.replace('_', ' ')}, {self.target}): {self.value:.4g}, "
            f"95% interval {lower:.4g} to {upper:.4g}, standard error {self.stderr:.3g}, "
            f"p = {self.p_value:.2g}{rows}"
        )
        return "\n  ".join((summary, *self.notes))


def _ratio(means: np.ndarray, scale: str, binary: bool) -> tuple[float, np.ndarray]:
    """A ratio of means or of odds, and its gradient in the two means."""
    if scale != "ratio" and not binary:
        raise InputError(f"scale={scale!r} needs a binary outcome; use scale='difference' or 'ratio'")
    odds = scale == "odds_ratio"
    if (means <= 0).any() or (odds and (means >= 1).any()):
        raise InputError(
            f"The {scale.replace('_', ' ')} has no interval at {'risks' if binary else 'means'} of "
            f"{means[0]:.3g} (control) and {means[1]:.3g} (treated); use scale='difference'"
        )
    levels = means / (1 - means) if odds else means
    value = levels[1] / levels[0]
    return value, value * np.array([-1.0, 1.0]) / (means * (1 - means) if odds else means)
