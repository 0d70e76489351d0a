from collections.abc import Callable
from typing import ClassVar

from numpy import ndarray

PILOT_ROWS: int

class Tuning:
    __members__: ClassVar[dict[str, Tuning]]

class Inference:
    __members__: ClassVar[dict[str, Inference]]

class Options:
    def __init__(
        self,
        kernel: str,
        objective: Tuning,
        inference: Inference,
        max_evaluations: int,
        seed: int,
        total_rows: int,
        /,
    ) -> None: ...

class Objective:
    rows: int
    initial_theta: ndarray
    kinds: list[int]
    def __init__(
        self,
        x: ndarray,
        treatment: ndarray,
        y: ndarray,
        kernel: str,
        evidence: float,
        risk: float,
        prior: float,
        /,
    ) -> None: ...
    def evaluate(self, theta: ndarray, threads: int, /) -> tuple[float, ndarray]: ...
    def minimize(
        self, start: ndarray, max_evaluations: int, precondition: bool, threads: int, /
    ) -> tuple[ndarray, list[float]]: ...
    def posterior(self, theta: ndarray, x: ndarray, /) -> tuple[ndarray, ndarray]: ...
    def observations(self) -> tuple[ndarray, ndarray, int]: ...

class Effects:
    outcomes: ndarray
    effect: ndarray
    lower: ndarray
    upper: ndarray
    probability_positive: ndarray

class Moments:
    mean: ndarray
    covariance: ndarray
    sampling_covariance: ndarray

class FitSummary:
    structures: list[str]
    weights: list[float]
    history: list[float]
    converged: bool
    jitter: float

class Model:
    is_exact: bool
    summary: FitSummary
    @staticmethod
    def fit(
        x: ndarray,
        treatment: ndarray,
        y: ndarray,
        options: Options,
        optimizer: Callable[[Objective, ndarray], tuple[ndarray, list[float]]] | None,
        threads: int,
        progress: Callable[[int], None] | None,
        /,
    ) -> Model: ...
    def potential_outcomes(self, x: ndarray, threads: int, /) -> ndarray: ...
    def effects(self, x: ndarray, alpha: float, threads: int, /) -> Effects: ...
    def outcome_sums(self, x: ndarray, weights: ndarray, threads: int, /) -> Moments: ...
    def effect_draws(self, x: ndarray, count: int, seed: int, threads: int, /) -> ndarray: ...
    def outside_overlap(self, x: ndarray, threads: int, /) -> ndarray: ...
    def summarize(self, x: ndarray, treatment: ndarray, y: ndarray, threads: int, /) -> ndarray: ...
    def updated(self, statistics: ndarray, threads: int, /) -> Model: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: bytes, /) -> Model: ...
