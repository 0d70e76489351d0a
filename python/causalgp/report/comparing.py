"""Everything that the report says of one arm against the control."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.estimate import Estimate
from causalgp.gp import CMGP
from causalgp.report import averages
from causalgp.report.averages import Methods, Result
from causalgp.report.balance import balance_table
from causalgp.report.effects import effects_of_all_rows, spread_table
from causalgp.report.findings import Comparison
from causalgp.report.heterogeneity import HeldOut
from causalgp.report.measure import Measure
from causalgp.report.notes import Attempts
from causalgp.report.population import Population, as_ratio
from causalgp.report.rows import overlap_table
from causalgp.report.sample import Sample
from causalgp.report.sensitivity import e_value_table, placebo_effect
from causalgp.report.subgroups import group_effects

_PROFILED_DRIVERS = 4
_DEFAULT_SUBGROUPS = 6


class Compared(NamedTuple):
    comparison: Comparison
    weighting: Result | None  # The weights under which its balance is shown.


@dataclass(eq=False)
class Comparer:
    """Holds what the comparisons of a study share."""

    sample: Sample
    model: CMGP
    measure: Measure
    population: Population
    methods: Methods
    shown: pd.DataFrame  # The covariates that may be shown.
    tell: Callable[[str], str]

    @cached_property
    def _held_out(self) -> HeldOut:
        return HeldOut(
            self.model, self.sample.covariates[self.sample.used], self.sample.question.random_state
        )

    def compare(self, arm: int) -> Compared:
        question, cohort, attempt = self.sample.question, self.model.cohort_, Attempts(self.tell)
        alpha, view = question.alpha, self.model.compare(cohort.levels[arm], cohort.levels[0])
        results = self._results(view, arm, attempt)
        average, estimand = results[0].estimate, results[0].estimand
        weighting = _first(results, (averages.WEIGHTING, estimand), (averages.OVERLAP_WEIGHTING, "ATO"))
        matching = _first(results, (averages.MATCHING, estimand), (averages.MATCHING, "ATT"))
        stages = {
            name: result.weights
            for name, result in (("weighted", weighting), ("matched", matching))
            if result is not None and result.weights is not None
        }
        ratio = attempt("Ratio", partial(self._ratio, average, arm))

        effects, drivers = effects_of_all_rows(view, self.sample), view.drivers()
        overall = self.population.analysed_average(view, "ate")
        leading = [name for name in drivers.index if name in self.shown]
        divided = [name for name in question.subgroups if name in self.shown] or leading[:_DEFAULT_SUBGROUPS]
        flagged = effects["outside_overlap"].to_numpy()[self.sample.used]
        profiles, subgroups = group_effects(
            view, overall, cohort.arm == arm, flagged, self.shown, leading[:_PROFILED_DRIVERS], divided, alpha
        )

        pair, score = np.isin(cohort.arm, (0, arm)), self._score(view)
        t = cohort.arm[pair] > 0
        comparison = Comparison(
            question=question,
            measure=self.measure,
            treated=cohort.levels[arm],
            control=cohort.levels[0],
            is_only=len(cohort.levels) == 2,
            in_treated_arm=t,
            score=score[pair],
            overlap=overlap_table(
                t, score[pair], flagged[pair], stages["weighted"][pair] if weighting else None
            ),
            balance=balance_table(cohort, arm, self.shown, stages),
            weighting=weighting.estimand if weighting else None,
            matching=matching.estimand if matching else None,
            average=average,
            ratio=ratio,
            hazard_ratio=weighting.hazard_ratio if weighting and weighting.passed else None,
            averages=averages.average_table(results, alpha, self.tell),
            effects=effects,
            overall=overall,
            spread=spread_table(effects[self.sample.used]),
            drivers=drivers,
            profiles=profiles,
            subgroups=subgroups,
            heterogeneity=attempt("Held-out check", lambda: self._held_out.check(arm, alpha)),
            e_values=attempt("E-value", partial(self._e_values, average, ratio)),
            placebo=attempt(
                "Placebo", partial(placebo_effect, self.model, arm, score, question.random_state)
            ),
            skipped=attempt.skipped,
        )
        return Compared(comparison, weighting)

    def _results(self, view: CMGP, arm: int, attempt: Attempts) -> list[Result]:
        """Every method's estimate, grouped by estimand. The answer is the first."""
        results: list[Result | None] = []
        for estimand in dict.fromkeys([self.sample.question.estimand, "ate", "att", "ato"]):
            if estimand != "ato":
                results.append(
                    Result(averages.GP, estimand.upper(), self.population.average(view, arm, estimand))
                )
            for method, step in self.methods.steps(arm, estimand):
                results.append(attempt(f"{method}, {estimand.upper()}", step))
        unadjusted = self.measure.unadjusted
        results.append(attempt(unadjusted, partial(self.methods.unadjusted, arm, unadjusted)))
        return [result for result in results if result is not None]

    def _ratio(self, average: Estimate, arm: int) -> Estimate | None:
        if self.measure.ratio is None:
            return None
        cohort = self.model.cohort_
        events = cohort.y if cohort.event is None else cohort.event & (cohort.y <= self.measure.horizon)
        if not np.bincount(cohort.arm, events)[[0, arm]].all():
            raise InputError("The outcome never occurs in one arm, so a ratio has no interval")
        if self.measure.horizon is None:
            return as_ratio(average, self.measure.ratio.scale)
        surviving = self.model.at(self.measure.horizon, "survival").compare(
            cohort.levels[arm], cohort.levels[0]
        )
        survival = self.population.average(surviving, arm, average.estimand)
        return as_ratio(survival, self.measure.ratio.scale, complement=True)

    def _e_values(self, average: Estimate, ratio: Estimate | None) -> pd.DataFrame | None:
        if ratio is None and self.measure.ratio is not None:
            return None
        return e_value_table(ratio or average, self.model.cohort_.y, self.sample.question.alpha)

    def _score(self, view: CMGP) -> np.ndarray:
        """Each analysed row's chance of the view's treated arm, given that it gets one of the two."""
        if self.sample.known_probability is not None:
            return self.sample.known_probability[self.sample.used]
        return view.propensity()[:, 1]


def _first(results: Sequence[Result], *choices: tuple[str, str]) -> Result | None:
    """The result of the first (method, estimand) that has one."""
    found = {(result.method, result.estimand): result for result in results}
    return next((found[choice] for choice in choices if choice in found), None)
