"""What the estimators of an average effect from a propensity score have in common."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from causalgp.averaging.checks import Notes, check_arm_sizes, check_support, require_two_arms
from causalgp.averaging.question import MEAN, RESTRICTED_MEAN, SURVIVAL, Measure, Target
from causalgp.averaging.sandwich import degrees_of_freedom
from causalgp.errors import InputError, listing
from causalgp.estimate import Estimate, check_choice
from causalgp.estimator import Estimator
from causalgp.gaps import completions, pool
from causalgp.inputs import Cohort, default_horizon, follow_up, make_cohort, row_mask
from causalgp.inputs.contrast import arm_pair
from causalgp.inputs.labels import MAX_ARMS, Label
from causalgp.propensity.crossfit import CrossFitting
from causalgp.propensity.dominance import check_weights
from causalgp.propensity.groundwork import Groundwork, seed_of_gaps
from causalgp.propensity.overlap import usable_rows
from causalgp.propensity.scores import Scores, resolve_scores

type Moments = tuple[np.ndarray, np.ndarray]  # The arms' values (K,) and their covariance (K, K).
type Memo = dict[
    str, Any
]  # What the user's models gave on one completed cohort, so that they run only in `fit`.


@dataclass(frozen=True)
class Adjusted:
    """What a method makes of one completed cohort, for one target."""

    weights: np.ndarray  # (n,), zero for the rows that are not used.
    moments: Callable[[Measure], Iterable[Moments]]
    fitted: dict[str, Any] = field(default_factory=dict)  # The attributes that a fit shows, by name.
    population: float = np.inf  # What each arm's weights should sum to, if they are inverse probabilities.


class Answer(NamedTuple):
    """The arms' values, pooled over the completed cohorts."""

    means: np.ndarray  # (K,)
    covariance: np.ndarray
    degrees_of_freedom: np.ndarray  # (K, K): of each difference, and on the diagonal of each mean.
    rows: int
    notes: tuple[str, ...]


@dataclass(eq=False, repr=False, kw_only=True)
class ScoreOptions(Estimator):
    """The options that every score estimator takes after its own.

    score_model: a scikit-learn classifier, cross-fitted over `folds` folds in `n_jobs` joblib workers. The
        default is unpenalised logistic regression.
    trim: drop rows with scores outside [trim, 1 − trim], or outside a pair (low, high). The score is not
        refitted.
    control: the control's label. Naming it lets IPTW and AIPW take more than two arms.
    """

    score_model: Any = None
    trim: float | tuple[float, float] | None = None
    folds: int = 5
    treated: Any = None
    control: Any = None
    n_jobs: int | None = None
    random_state: int | None = 0


class ScoreEstimator(ScoreOptions):
    """A subclass implements `_adjust`. A view, from `compare` or `at`, is a copy that shares the fit."""

    estimand: str
    estimands: ClassVar[tuple[str, ...]] = ("ate", "att", "atc")
    several_arms: ClassVar[bool] = False

    score_: np.ndarray | None  # (n,), or (n, K) for K > 2 arms; None after matching that needed no score
    kept_: np.ndarray  # (n,); False where trimmed or separated
    means_: np.ndarray  # (K,), the control first, for the estimand and the horizon of the fit
    covariance_: np.ndarray
    degrees_of_freedom_: np.ndarray = np.full((2, 2), np.inf)
    n_: int
    estimand_: str
    horizon_: float | None = None
    notes_: tuple[str, ...]
    cautions_: tuple[str, ...] = ()  # The notes that report a failed check

    _memos: list[Memo] | None = None  # None in files of version 1, which hold only the fit's own answer.
    _given: Memo  # What each memo starts with
    _seed: int
    _pair: tuple[int, int] | None = None  # The (control, treated) sides of a view
    _measure: Measure | None = None  # Of a view

    def fit(
        self,
        Y: Any,
        T: Any,
        *,
        X: Any = None,
        W: Any = None,
        score: Any = None,
        event: Any = None,
        exposure: Any = None,
        clusters: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """`score` gives known or externally fitted probabilities of treatment, one for all rows or one each.

        With `event`, Y is a time that is censored where the event is false. With `exposure`, Y is a count and
        answers are rates. `clusters` labels rows that are not independent. `sample_weight` says how many in
        the population each row stands for.
        """
        roles = {"event": event, "exposure": exposure, "clusters": clusters, "sample_weight": sample_weight}
        return self._fit(self._read(Y, T, X, W, roles), score)

    def fit_on(self, groundwork: Groundwork, score: Any = None) -> Self:
        """As `fit`, with the default score or a known one. A fit that holds groundwork is not saved."""
        if score is not None:
            return self._fit(groundwork.cohort, score)
        return self._fit(groundwork.cohort, None, groundwork=groundwork)

    def compare(self, a: Any, b: Any) -> Self:
        """A view of this fit whose effects are those of the arm `a` against the arm `b`."""
        view = copy(self)
        view._pair = arm_pair(a, b, self._fitted_cohort().levels)
        return view

    def average_effect(
        self, estimand: str | None = None, subset: Any = None, *, scale: str = "difference"
    ) -> Estimate:
        """The average effect, by default for the estimand of the fit, as a "difference" or a "ratio".

        `subset` is a mask of the fitted rows, which keep the scores of the whole cohort. A binary outcome's
        `scale` may also be "risk_ratio" or "odds_ratio".
        """
        target, measure = self._target(estimand, subset, self._sides), self._measure or self._fitted_measure
        (answer,) = self._answers(target, measure)
        return self._contrast(answer, target, measure, scale)

    def _adjust(self, cohort: Cohort, target: Target, memo: Memo, notes: Notes) -> Adjusted:
        raise NotImplementedError

    def _uses_covariates(self, memo: Memo) -> bool:
        """Whether the answer depends on X, given what is known before any gap is drawn."""
        return "scores" not in memo

    def _kind_of_target(self) -> str:
        return "population"

    def _read(self, Y: Any, T: Any, X: Any, W: Any, roles: dict[str, Any]) -> Cohort:
        if Y is None:
            raise InputError(f"{type(self).__name__} needs an outcome Y.")
        check_choice("estimand", self.estimand, self.estimands)
        cohort = make_cohort(Y, T, X, W, treated=self.treated, control=self.control, **roles)
        if not self.several_arms:
            require_two_arms(cohort, type(self).__name__)
        elif len(cohort.levels) > 2 and self.estimand in ("att", "atc"):
            raise InputError(
                f"With {len(cohort.levels)} arms the {self.estimand.upper()} needs a pair: fit the ATE, "
                f"then call compare(a, b).average_effect({self.estimand!r})."
            )
        return cohort

    def _fit(self, cohort: Cohort, score: Any, **known: Any) -> Self:
        """`known` is what every completed cohort's memo starts with."""
        if score is not None:
            known["scores"] = resolve_scores(cohort, score, self.score_model, self._crossfit)
        draft = copy(self)  # A refit that fails leaves the earlier fit whole.
        draft.cohort_, draft.estimand_, draft._pair, draft._measure = cohort, self.estimand, None, None
        draft._given, draft._memos = known, []
        draft._seed = seed_of_gaps(self.random_state)
        notes = Notes(cohort.notes)
        (answer,), fitted = draft._solve(Target.of(self.estimand), None, notes)
        draft.means_, draft.covariance_, draft.degrees_of_freedom_, draft.n_, draft.notes_ = answer
        draft.cautions_ = tuple(notes.cautions)
        notes.warn()
        self.__dict__.update(vars(draft), **fitted)
        return self

    def _solve(
        self, target: Target, measure: Measure | None, notes: Notes
    ) -> tuple[list[Answer], dict[str, Any]]:
        """An answer at each of the measure's times, and the attributes that a fit shows.

        None asks for the default measure. Notes come from the first completed cohort.
        """
        if self._memos is None:
            raise InputError(
                "This estimator was saved by version 0.1.0 with only its own estimand; fit it again."
            )
        cohort, moments, attributes = self.cohort_, [], []
        weights: list[np.ndarray] = []
        for full, known in self._completed():
            if len(self._memos) == len(weights):
                self._memos.append(self._given | known)
            adjusted = self._adjust(full, target, self._memos[len(weights)], Notes() if weights else notes)
            check_arm_sizes(cohort, adjusted.weights > 0, "are used")
            measure = measure or _default_measure(cohort, adjusted.weights)
            moments.append(list(adjusted.moments(measure)))
            attributes.append(adjusted.fitted)
            weights.append(adjusted.weights)
        assert measure is not None
        mean_weights = _combine(weights)
        check_weights(cohort, mean_weights, adjusted.population, notes)
        check_support(cohort, mean_weights > 0, measure.times, notes)
        complete, rows = degrees_of_freedom(cohort, weights[0]), int(np.count_nonzero(weights[0]))
        answers = [
            Answer(*_pooled(draws, complete), rows, tuple(notes.lines))
            for draws in zip(*moments, strict=True)
        ]
        fitted = {name: _combine([each[name] for each in attributes]) for name in attributes[0]}
        return answers, fitted | {"horizon_": max(measure.times, default=None)}

    def _completed(self) -> Iterator[tuple[Cohort, Memo]]:
        """Each completed cohort, with what is known of it already."""
        if "groundwork" in self._given:
            return ((full, {"scores": scores}) for full, scores in self._given["groundwork"].scored)
        drawn = self._uses_covariates(self._given)
        return ((full, {}) for full in (completions(self.cohort_, self._seed) if drawn else [self.cohort_]))

    def _answers(self, target: Target, measure: Measure) -> list[Answer]:
        if target.subset is None and target == Target.of(self.estimand_) and measure == self._fitted_measure:
            return [Answer(self.means_, self.covariance_, self.degrees_of_freedom_, self.n_, self.notes_)]
        notes = Notes(self.cohort_.notes)
        answers, _ = self._solve(target, measure, notes)
        notes.warn(known=self.cautions_)
        return answers

    def _contrast(self, answer: Answer, target: Target, measure: Measure, scale: str) -> Estimate:
        cohort, sides, notes = self.cohort_, list(self._sides), answer.notes
        if self._pair is not None:
            pair = replace(cohort, levels=self._arms)
            notes = (*pair.notes, *(note for note in notes if note not in cohort.notes))
        return Estimate.from_arm_means(
            answer.means[sides],
            answer.covariance[np.ix_(sides, sides)],
            estimand={sides[0]: "atc", sides[1]: "att", None: target.estimand}[target.arm],
            scale=scale,
            binary=cohort.binary or measure.name == SURVIVAL,
            target=self._kind_of_target(),
            n=answer.rows,
            notes=(*notes, *measure.describe(cohort)),
            degrees_of_freedom=answer.degrees_of_freedom[sides[0], sides[1]],
        )

    def _target(self, estimand: str | None, subset: Any, sides: tuple[int, int]) -> Target:
        cohort = self._fitted_cohort()
        rows = None if subset is None else row_mask(subset, cohort)
        if estimand is None:
            return Target.of(self.estimand_, rows)
        check_choice("estimand", estimand, self.estimands)
        target = Target.of(estimand, rows, sides)
        # Two-arm methods know the arms as they were fitted, whichever way round a view takes them.
        return (
            Target.of(("atc", "att")[target.arm], rows)
            if target.arm is not None and len(cohort.levels) == 2
            else target
        )

    def _scores(self, cohort: Cohort, memo: Memo) -> Scores:
        """Logistic regression is quick to repeat, and its design too large to keep."""
        scores = memo.get("scores") or resolve_scores(cohort, None, self.score_model, self._crossfit)
        if scores.design is None:
            memo["scores"] = scores
        return scores

    def _usable(self, cohort: Cohort, target: Target, memo: Memo, notes: Notes) -> tuple[Scores, np.ndarray]:
        scores = self._scores(cohort, memo)
        return scores, usable_rows(scores, cohort, target, self.trim, notes)

    @property
    def _arms(self) -> tuple[Label, ...]:
        levels = self._fitted_cohort().levels
        return levels if self._pair is None else tuple(levels[arm] for arm in self._pair)

    @property
    def _crossfit(self) -> CrossFitting:
        return CrossFitting(self.folds, self.n_jobs, self.random_state)

    @property
    def _fitted_measure(self) -> Measure:
        return Measure() if self.horizon_ is None else Measure(RESTRICTED_MEAN, (self.horizon_,))

    @property
    def _sides(self) -> tuple[int, int]:
        levels = self._fitted_cohort().levels
        if self._pair is None and len(levels) > 2:
            raise InputError(
                f"There are {len(levels)} arms, {listing(levels, MAX_ARMS)}; name the pair, as in "
                f"compare({levels[1]!r}, {levels[0]!r})."
            )
        return self._pair or (0, 1)


def _default_measure(cohort: Cohort, weights: np.ndarray) -> Measure:
    """For times, the restricted mean at the cohort's default horizon, if the rows used reach it."""
    if cohort.event is None:
        return Measure(MEAN)
    horizon, used = default_horizon(cohort), replace(cohort, weights=weights)
    return Measure(RESTRICTED_MEAN, (horizon if horizon <= follow_up(used).min() else default_horizon(used),))


def _pooled(draws: Sequence[Moments], complete: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rubin's mean, covariance and degrees of freedom, given those (K, K) of complete data."""
    pooled, unit, freedom = pool(*zip(*draws, strict=True)), np.eye(len(complete)), complete.copy()
    for a, b in np.ndindex(complete.shape):
        freedom[a, b] = pooled.degrees_of_freedom(unit[a] - (a != b) * unit[b], float(complete[a, b]))
    return pooled.mean, pooled.covariance, freedom


def _combine(values: Sequence[Any]) -> Any:
    """Over the completed cohorts: the mean of numbers, the union of masks, and of anything else the first."""
    kind = values[0].dtype.kind if isinstance(values[0], np.ndarray) and len(values) > 1 else None
    return np.mean(values, axis=0) if kind == "f" else np.any(values, axis=0) if kind == "b" else values[0]
