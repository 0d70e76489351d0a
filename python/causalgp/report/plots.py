"""The report's plots. Each draws on `ax`, or on a new pyplot figure, and returns the axes.

Each takes an `Analysis`. With several arms, all but `survival` take one comparison: `analysis[arm]`.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from causalgp.errors import InputError, listing
from causalgp.report.averages import GP, NO_ESTIMAND
from causalgp.report.balance import BALANCED_SMD
from causalgp.report.drawing import (
    ARM_COLOURS,
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE_BLUE,
    interval_rows,
    label_rows,
    legend_above,
    literal,
    prepared,
    readable_limits,
    wrapped,
    write_at,
)
from causalgp.report.effects import ranked_effects
from causalgp.report.findings import Comparison, Findings
from causalgp.report.heterogeneity import Heterogeneity
from causalgp.report.privacy import shown_count
from causalgp.report.units import level, plain

type Source = Findings | Comparison

LOVE_TERMS = 30
MOSTLY = 0.5  # A group with this share outside the overlap is drawn in orange.
_LARGEST_SMD = 2  # Larger ones are drawn at this, so that the usual range can be read.
_MOST_INTERVALS = 100
_CHARACTERS_ACROSS = 50  # Of small text, in half the page's width.
_LINE_POINTS = 13
_HEADINGS = {
    "ATE": "All rows (ATE)",
    "ATT": "Treated rows (ATT)",
    "ATC": "Control rows (ATC)",
    "ATO": "Overlapping rows (ATO)",
    NO_ESTIMAND: "Not adjusted",
}


def survival(analysis: Findings, ax: Axes | None = None) -> Axes:
    """Each arm's adjusted survival curve with its band, above the numbers at risk."""
    if analysis.survival is None:
        raise InputError("Survival curves need a censored time; analyse with `event`")
    ax, question, at_risk = prepared(ax), analysis.question, analysis.survival.at_risk
    names = [f"{question.treatment} = {arm}" for arm in at_risk.index]
    below = -3.2 * _LINE_POINTS
    write_at(ax, "At risk", (0, 0), "axes fraction", (-18, below), fontweight="bold")
    for (arm, counts), name, colour in zip(at_risk.iterrows(), names, ARM_COLOURS, strict=False):
        curve = analysis.survival.curves[analysis.survival.curves["arm"] == arm]
        ax.fill_between(curve["time"], curve["lower"], curve["upper"], color=colour, alpha=0.15, lw=0)
        ax.plot(curve["time"], curve["survival"], color=colour, linewidth=2, label=literal(name, 28))
        below -= _LINE_POINTS
        write_at(ax, literal(name, 24), (0, 0), "axes fraction", (-18, below), color=colour)
        for time, count in counts.items():
            write_at(ax, shown_count(count), (time, 0), ("data", "axes fraction"), (0, below), ha="center")
    ax.set_xticks(list(at_risk.columns), list(map(plain, at_risk.columns)))
    ax.set_xlim(0, analysis.measure.horizon)
    ax.set_ylim(top=1)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.4g}%"))
    ax.set(
        xlabel=literal(question.captions.unit or question.label(question.outcome)), ylabel="Without the event"
    )
    legend_above(ax)
    return ax


def overlap(analysis: Source, ax: Axes | None = None) -> Axes:
    """The propensity scores of the treated, above those of the controls."""
    ax, score, t = prepared(ax), analysis.score, analysis.in_treated_arm
    edges = np.linspace(0, min(1, 1.1 * score.max()), 41)
    for name, arm, sign, colour in (("Treated", t, 1, BLUE), ("Control", ~t, -1, ORANGE)):
        shares = np.histogram(score[arm], edges)[0] / arm.sum()
        ax.stairs(sign * shares, edges, fill=True, color=colour, alpha=0.85, label=f"{name} ({arm.sum():,})")
    ax.axhline(0, color="white", linewidth=0.8)
    ax.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{abs(share):.0%}"))
    ax.set(xlabel="Propensity score: the probability of treatment", ylabel="Share of the arm")
    ax.set_xlim(0, edges[-1])
    legend_above(ax)
    return ax


def love(analysis: Source, ax: Axes | None = None) -> Axes:
    """Absolute standardised differences, for the terms that are the most imbalanced at any stage."""
    ax, sizes = prepared(ax), analysis.balance.filter(like="smd_").abs()
    shown = sizes.iloc[np.argsort(-sizes.max(axis=1).to_numpy(), kind="stable")[:LOVE_TERMS]]
    shown = shown.sort_values("smd_before", ascending=False, kind="stable")
    label_rows(ax, [analysis.question.label(term) for term in shown.index])
    ax.grid(axis="y", color="#e8ebee")
    ax.set_axisbelow(True)
    ax.axvline(BALANCED_SMD, color=INK, linewidth=0.8, linestyle="--")
    for column, label, marker, colour in (
        ("smd_before", "Before", "o", GREY),
        ("smd_weighted", "After weighting", "D", BLUE),
        ("smd_matched", "After matching", "^", ORANGE),
    ):
        if column in shown:
            drawn = shown[column].clip(upper=_LARGEST_SMD)
            ax.plot(drawn, range(len(shown)), marker, color=colour, markersize=5, label=label)
    cut = f" (drawn at {_LARGEST_SMD} if larger)" if (shown > _LARGEST_SMD).any(axis=None) else ""
    ax.set_xlabel(f"Absolute standardised mean difference{cut}")
    legend_above(ax)
    return ax


def forest(analysis: Source, ax: Axes | None = None) -> Axes:
    """The average effect by every method, grouped by estimand. A dagger marks a failed check."""
    ax, table = prepared(ax), analysis.averages
    adjusted = table["passed"] & (table["estimand"] != NO_ESTIMAND)
    colours = np.select([table["method"] == GP, adjusted], [BLUE, INK], GREY).tolist()
    labels = list(table["method"] + np.where(table["passed"], "", " †"))
    _forest(analysis, ax, table, [_HEADINGS[estimand] for estimand in table["estimand"]], labels, colours)
    return ax


def subgroups(analysis: Source, ax: Axes | None = None) -> Axes:
    """The average effect in each subgroup, against that of all rows."""
    ax, table = prepared(ax), analysis.subgroups
    headings = [analysis.question.label(name) for name in table["covariate"]]
    colours = np.where(table["outside_overlap"] >= MOSTLY, ORANGE, BLUE).tolist()
    _forest(analysis, ax, table, headings, list(table["group"]), colours)
    ax.axvline(analysis.units.factor * analysis.overall.value, color=GREY, linewidth=1, linestyle="--")
    return ax


def sorted_effects(analysis: Source, ax: Axes | None = None) -> Axes:
    """The fitted rows' effects and intervals from the lowest to the highest, averaged over equal groups."""
    ax, groups = prepared(ax), ranked_effects(analysis.fitted_effects, _MOST_INTERVALS)
    shown, flagged = _shown(analysis, groups), groups["outside_overlap"] >= MOSTLY
    for rows, colour, label in (
        (~flagged, PALE_BLUE, f"{level(analysis.question.alpha)} interval"),
        (flagged, ORANGE, "Mostly outside overlap"),
    ):
        if rows.any():
            bounds = shown["lower"][rows], shown["upper"][rows]
            ax.vlines(groups.index[rows], *bounds, color=colour, linewidth=2.2, label=label)
    ax.plot(groups.index, shown["effect"], color=BLUE, linewidth=2, label="Estimate")
    _reference_lines(analysis, ax)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Rows, ordered by estimated effect", ylabel=literal(analysis.units.axis("Effect")))
    ax.set(xlim=(0, 1), ylim=readable_limits(shown))
    legend_above(ax)
    return ax


def driver(analysis: Source, ax: Axes | None = None, *, name: str | None = None) -> Axes:
    """The effect along one of the covariates in `analysis.profiles`; by default the main driver."""
    names = list(analysis.profiles["covariate"].unique())
    name = next(iter(names), "") if name is None else name
    if name not in names:
        raise InputError(f"{name!r} is not among the main drivers, {listing(names)}")
    ax, groups = prepared(ax), analysis.profiles[analysis.profiles["covariate"] == name]
    if ranges := groups["centre"].notna().any():
        groups = groups[groups["centre"].notna()]
        position = _along_axis(ax, pd.Series(list(groups["centre"])))
    else:
        position = np.arange(len(groups))
        width = _CHARACTERS_ACROSS // len(groups)
        ax.set_xticks(position, [wrapped(label, width) for label in groups["group"]], fontsize="small")
        ax.set_xlim(-0.5, len(groups) - 0.5)
    shown = _shown(analysis, groups)
    ax.vlines(position, shown["lower"], shown["upper"], color=BLUE, linewidth=1.8, zorder=3)
    ax.plot(position, shown["effect"], "o-" if ranges else "o", color=BLUE, ms=5)
    _reference_lines(analysis, ax)
    ax.set_ylim(readable_limits(_shown(analysis, analysis.profiles)))
    ax.set_title(literal(analysis.question.label(name), 36), loc="left", fontweight="bold", fontsize="medium")
    ax.set_ylabel(literal(analysis.units.axis("Effect")))
    return ax


def calibration(analysis: Source, ax: Axes | None = None) -> Axes:
    """Effects measured in held-out rows against those predicted, by quartile of the prediction."""
    table = analysis.units.factor * _held_out(analysis).calibration
    ax = prepared(ax)
    ax.vlines(table["predicted"], table["lower"], table["upper"], color=BLUE, linewidth=1.8)
    ax.plot(table["predicted"], table["effect"], "o", color=BLUE, markersize=5)
    ax.margins(x=0.15)
    ax.plot(ax.get_xlim(), ax.get_xlim(), "--", color=GREY, linewidth=1, scalex=False)
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel="Predicted effect", ylabel=literal(analysis.units.axis("Measured effect")))
    return ax


def qini(analysis: Source, ax: Axes | None = None) -> Axes:
    """The change in held-out outcomes from treating by the largest predictions, not at random."""
    curve, factor = _held_out(analysis).curve, analysis.units.factor
    ax = prepared(ax)
    ax.fill_between(
        curve["share"], factor * curve["lower"], factor * curve["upper"], color=BLUE, alpha=0.15, lw=0
    )
    ax.plot(curve["share"], factor * curve["gain"], color=BLUE, linewidth=2)
    ax.axhline(0, color=GREY, linewidth=1, linestyle="--")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Share treated, largest predictions first", ylabel=literal(analysis.units.axis("Change")))
    return ax


def _shown(analysis: Source, table: pd.DataFrame) -> pd.DataFrame:
    return analysis.units.factor * table[["effect", "lower", "upper"]]


def _forest(
    analysis: Source,
    ax: Axes,
    table: pd.DataFrame,
    headings: list[str],
    labels: list[str],
    colours: list[str],
) -> None:
    units = analysis.units
    printed = {
        f"Effect ({level(analysis.question.alpha)} interval)": [
            f"{units.number(row.effect)} ({units.span(row.lower, row.upper)})" for row in table.itertuples()
        ],
        "n": list(map(shown_count, table["rows"])),
    }
    interval_rows(ax, _shown(analysis, table), headings, labels, colours, printed)
    ax.set_xlabel(literal(units.axis("Average effect")))


def _reference_lines(analysis: Source, ax: Axes) -> None:
    ax.axhline(0, color=INK, linewidth=0.8)
    average = analysis.units.factor * analysis.overall.value
    ax.axhline(average, color=GREY, linewidth=1, linestyle="--", label="Average")


def _along_axis(ax: Axes, centres: pd.Series) -> np.ndarray:
    """Set the x axis up for numbers, dates or durations, which become days. Returns the positions."""
    if centres.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        return centres.to_numpy(dtype="datetime64[us]")
    numbers = (centres / pd.Timedelta(days=1) if centres.dtype.kind == "m" else centres).to_numpy(dtype=float)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=bool(np.ptp(numbers) >= 2)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: plain(value)))
    return numbers


def _held_out(analysis: Source) -> Heterogeneity:
    if analysis.heterogeneity is None:
        raise InputError(f"The held-out check was not run. {analysis.skipped['Held-out check']}")
    return analysis.heterogeneity
