"""What an effect is measured in, for each kind of outcome. The rest of the report knows only this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from causalgp.gp import CMGP
from causalgp.report.question import Question
from causalgp.report.units import plain


class Ratio(NamedTuple):
    """The ratio that is reported beside the difference."""

    name: str
    scale: str = "ratio"
    of: str | None = None  # What is divided, if it is not the effect's own measure: a risk by the horizon.


@dataclass(frozen=True)
class Measure:
    name: str  # The outcome, as in "the effect on ...".
    subject: str  # What the treatment raises or lowers.
    modelled: str  # For the methods: "the outcome was modelled as ...".
    unit: str | None = None
    proportion: bool = False
    ratio: Ratio | None = None
    mean_name: str = "mean"  # Of an arm's average outcome.
    unadjusted: str = "Difference in means"
    horizon: float | None = None


def measure_of(model: CMGP, question: Question) -> Measure:
    """`model` is fitted, and for a censored time is the view at the horizon."""
    column = question.event or question.outcome
    name = question.captions.outcome_name or question.label(column)
    if question.event_value is not None and not question.captions.outcome_name:
        name = f"{name} = {question.event_value}"
    return _MEASURES[model.outcome_](name, model, question)


def _continuous(name: str, model: CMGP, question: Question) -> Measure:
    mean_name = f"mean of {question.label(question.outcome)}"  # A caption may name only what changes.
    return Measure(name, name, "continuous", question.captions.unit, mean_name=mean_name)


def _binary(name: str, model: CMGP, question: Question) -> Measure:
    ratio = Ratio("risk ratio", "risk_ratio")
    return Measure(
        name, f"the probability of {name}", "binary", proportion=True, ratio=ratio, mean_name="risk"
    )


def _count(name: str, model: CMGP, question: Question) -> Measure:
    unit = question.captions.unit
    if question.exposure is None:
        return Measure(name, name, "a count", unit, ratio=Ratio("ratio of means"))
    exposure = question.label(question.exposure)
    return Measure(
        name,
        f"the rate of {name} per unit of {exposure}",
        f"a count, with {exposure} as the exposure",
        unit,
        ratio=Ratio("rate ratio"),
        mean_name="rate",
        unadjusted="Difference in rates",
    )


def _nonnegative(name: str, model: CMGP, question: Question) -> Measure:
    return Measure(
        name, name, "non-negative and skewed", question.captions.unit, ratio=Ratio("ratio of means")
    )


def _survival(name: str, model: CMGP, question: Question) -> Measure:
    unit, time = question.captions.unit, question.label(question.outcome)
    assert model.horizon_ is not None
    horizon = f"{plain(model.horizon_)} {unit}" if unit else f"{time} = {plain(model.horizon_)}"
    event = name if question.captions.outcome_name else f"the event ({name})"
    proportion = model.measure_ == "survival"
    return Measure(
        f"the time to {event}",
        f"the probability of reaching {horizon} without {event}"
        if proportion
        else f"the mean time before {event}, counted up to {horizon},",
        "a censored time, with hazards that need not be proportional",
        unit or f"units of {time}",
        proportion,
        Ratio("risk ratio", "risk_ratio", f"the risk of {event} by {horizon}"),
        "probability" if proportion else "restricted mean",
        "Kaplan–Meier curves",
        model.horizon_,
    )


_MEASURES: dict[str, Callable[[str, CMGP, Question], Measure]] = {
    "continuous": _continuous,
    "binary": _binary,
    "count": _count,
    "nonnegative": _nonnegative,
    "survival": _survival,
}
