from collections.abc import Callable
from typing import ClassVar

from numpy import ndarray

PILOT_ROWS: int
DEFAULT_KERNEL: str

def pilot_sizes(arm_rows: list[int], limit: int, /) -> list[int]: ...
def draw_ranks(rows: int, count: int, seed: int, /) -> list[int]: ...

class Tuning:
    __members__: ClassVar[dict[str, Tuning]]

class Inference:
    __members__: ClassVar[dict[str, Inference]]

class Measure:
    __members__: ClassVar[dict[str, Measure]]

class Options:
    kernel: str
    objective: Tuning
    inference: Inference
    max_evaluations: int
    seed: int
    total_rows: int
    outcome: str
    arms: int
    arm_rows: list[int]
    total_clusters: int

class Roles:
    def __init__(self, event: ndarray, exposure: ndarray, weight: ndarray, cluster: ndarray, /) -> None: ...

class OutcomeBands:
    outcomes: ndarray
    lower: ndarray
    upper: ndarray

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
    needs_pass: bool
    outcome: str
    summary: FitSummary
    @staticmethod
    def fit(
        x: ndarray,
        treatment: ndarray,
        y: ndarray,
        options: Options,
        roles: Roles,
        optimizer: Callable[[Objective, ndarray], tuple[ndarray, list[float], bool]] | None,
        threads: int,
        progress: Callable[[int], None] | None,
        /,
    ) -> Model: ...
    @staticmethod
    def pooled(models: list[Model], /) -> Model: ...
    def at(self, horizon: float, measure: Measure, /) -> Model: ...
    def compare(self, treated: int, control: int, /) -> Model: ...
    def shareable(self) -> Model: ...
    def potential_outcomes(self, x: ndarray, clusters: ndarray, threads: int, /) -> ndarray: ...
    def outcome_bands(self, x: ndarray, alpha: float, clusters: ndarray, threads: int, /) -> OutcomeBands: ...
    def probability_best(self, x: ndarray, higher_is_better: bool, threads: int, /) -> ndarray: ...
    def propensity(self, x: ndarray, threads: int, /) -> ndarray: ...
    def absent_arms(self, x: ndarray, threads: int, /) -> ndarray: ...
    def outside_overlap(self, x: ndarray, threads: int, /) -> ndarray: ...
    def outcome_sums(self, x: ndarray, weights: ndarray, threads: int, /) -> Moments: ...
    def averages(
        self,
        x: ndarray,
        treatment: ndarray,
        y: ndarray,
        groups: ndarray,
        roles: Roles,
        among: int,
        threads: int,
        /,
    ) -> Moments: ...
    def robust_scores(
        self, x: ndarray, treatment: ndarray, y: ndarray, roles: Roles, threads: int, /
    ) -> ndarray: ...
    def effects(self, x: ndarray, alpha: float, clusters: ndarray, threads: int, /) -> Effects: ...
    def effect_draws(self, x: ndarray, count: int, seed: int, threads: int, /) -> ndarray: ...
    def drivers(self, x: ndarray, covariates: list[int], threads: int, /) -> ndarray: ...
    def summarize(
        self, x: ndarray, treatment: ndarray, y: ndarray, roles: Roles, threads: int, /
    ) -> ndarray: ...
    def updated(self, statistics: ndarray, threads: int, /) -> Model: ...
    def reconditioned(
        self, x: ndarray, treatment: ndarray, y: ndarray, roles: Roles, threads: int, /
    ) -> Model: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: bytes, /) -> Model: ...
