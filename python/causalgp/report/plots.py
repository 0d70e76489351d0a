"""The report's plots. Each draws an `Analysis` on `ax`, or on a new pyplot figure, and returns the axes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from causalgp.errors import InputError, listing
from causalgp.report.analysis import Analysis
from causalgp.report.averages import GP, UNADJUSTED
from causalgp.report.drawing import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE_BLUE,
    evenly_spaced,
    interval_rows,
    label_rows,
    legend_above,
    literal,
    prepared,
    wrapped,
)
from causalgp.report.heterogeneity import Heterogeneity
from causalgp.report.units import level
from causalgp.report.wording import BALANCED_SMD

LOVE_TERMS = 30
_MOST_POINTS = 400
_MOST_INTERVALS = 200
_CHARACTERS_ACROSS = 50  # Of small text, in half the page's width.
_HEADINGS = {
    "ATE": "All rows (ATE)",
    "ATT": "Treated rows (ATT)",
    "ATO": "Overlapping rows (ATO)",
    "none": "Not adjusted",
}


def overlap(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The propensity scores of the treated, above those of the controls."""
    ax, t = prepared(ax), analysis.model.cohort_.t
    edges = np.linspace(0, min(1, 1.1 * analysis.score.max()), 41)
    for name, arm, sign, colour in (("Treated", t, 1, BLUE), ("Control", ~t, -1, ORANGE)):
        shares = np.histogram(analysis.score[arm], edges)[0] / arm.sum()
        ax.stairs(sign * shares, edges, fill=True, color=colour, alpha=0.85, label=f"{name} ({arm.sum():,})")
    ax.axhline(0, color="white", linewidth=0.8)
    ax.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{abs(share):.0%}"))
    ax.set(xlabel="Propensity score: the probability of treatment", ylabel="Share of the arm")
    ax.set_xlim(0, edges[-1])
    legend_above(ax)
    return ax


def love(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Absolute standardised differences, for the terms that are the most imbalanced at any stage."""
    ax, sizes = prepared(ax), analysis.balance.filter(like="smd_").abs()
    shown = sizes.iloc[np.argsort(-sizes.max(axis=1).to_numpy(), kind="stable")[:LOVE_TERMS]]
    shown = shown.sort_values("smd_before", ascending=False, kind="stable")
    label_rows(ax, list(shown.index))
    ax.grid(axis="y", color="#e8ebee")
    ax.set_axisbelow(True)
    ax.axvline(BALANCED_SMD, color=INK, linewidth=0.8, linestyle="--")
    for column, label, marker, colour in (
        ("smd_before", "Before", "o", GREY),
        ("smd_weighted", "After weighting", "D", BLUE),
        ("smd_matched", "After matching", "^", ORANGE),
    ):
        if column in shown:
            ax.plot(shown[column], range(len(shown)), marker, color=colour, markersize=5, label=label)
    ax.set_xlabel("Absolute standardised mean difference")
    legend_above(ax)
    return ax


def forest(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The average effect by every method, grouped by estimand."""
    ax, table = prepared(ax), analysis.averages
    colours = [{GP: BLUE, UNADJUSTED: GREY}.get(method, INK) for method in table["method"]]
    headings = [_HEADINGS[estimand] for estimand in table["estimand"]]
    interval_rows(ax, _shown(analysis, table), headings, list(table["method"]), colours)
    ax.set_xlabel(_effect_label(analysis, "Average effect"))
    return ax


def sorted_effects(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Each fitted row's effect and interval, from the lowest to the highest."""
    ax, effects = prepared(ax), analysis.fitted_effects.sort_values("effect")
    ranks = evenly_spaced(len(effects), _MOST_INTERVALS)
    position, shown = ranks / (len(effects) - 1), _shown(analysis, effects.iloc[ranks])
    flagged = effects["outside_overlap"].to_numpy()[ranks]
    for rows, colour, label in (
        (~flagged, PALE_BLUE, f"{level(analysis.alpha)} interval"),
        (flagged, ORANGE, "Outside overlap"),
    ):
        if rows.any():
            bounds = shown["lower"][rows], shown["upper"][rows]
            ax.vlines(position[rows], *bounds, color=colour, linewidth=1.3, label=label)
    ax.plot(position, shown["effect"], color=BLUE, linewidth=2, label="Estimate")
    _reference_lines(analysis, ax)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Rows, ordered by estimated effect", ylabel=literal(analysis.units.axis("Effect")))
    ax.margins(x=0.01)
    legend_above(ax)
    return ax


def driver(analysis: Analysis, ax: Axes | None = None, *, name: str | None = None) -> Axes:
    """The effect along one of the covariates in `analysis.profiles`; by default the main driver."""
    names = list(analysis.profiles["covariate"].unique())
    name = names[0] if name is None else name
    if name not in names:
        raise InputError(f"{name!r} is not among the main drivers, {listing(names)}")
    ax, groups = prepared(ax), analysis.profiles[analysis.profiles["covariate"] == name]
    if groups["centre"].notna().any():
        groups = groups[groups["centre"].notna()]
        position = _plottable(pd.Series(list(groups["centre"])))
        _scatter_rows(analysis, ax, name)
    else:
        position = np.arange(len(groups))
        width = _CHARACTERS_ACROSS // len(groups)
        ax.set_xticks(position, [wrapped(label, width) for label in groups["group"]], fontsize="small")
        ax.set_xlim(-0.5, len(groups) - 0.5)
    shown = _shown(analysis, groups)
    ax.vlines(position, shown["lower"], shown["upper"], color=BLUE, linewidth=1.8, zorder=3)
    ax.plot(position, shown["effect"], "o-" if groups["centre"].notna().all() else "o", color=BLUE, ms=5)
    _reference_lines(analysis, ax)
    ax.set_title(literal(name, 36), loc="left", fontweight="bold", fontsize="medium")
    ax.set_ylabel(literal(analysis.units.axis("Effect")))
    return ax


def subgroups(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The average effect in each subgroup, against that of all rows."""
    ax, table = prepared(ax), analysis.subgroups
    interval_rows(
        ax, _shown(analysis, table), list(table["covariate"]), list(table["group"]), [BLUE] * len(table)
    )
    ax.axvline(analysis.units.factor * analysis.average.value, color=GREY, linewidth=1, linestyle="--")
    ax.set_xlabel(_effect_label(analysis, "Average effect"))
    return ax


def calibration(analysis: Analysis, ax: Axes | None = None) -> Axes:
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


def qini(analysis: Analysis, ax: Axes | None = None) -> Axes:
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


def _shown(analysis: Analysis, table: pd.DataFrame) -> pd.DataFrame:
    return analysis.units.factor * table[["effect", "lower", "upper"]]


def _effect_label(analysis: Analysis, quantity: str) -> str:
    return literal(f"{analysis.units.axis(quantity)}, with {level(analysis.alpha)} intervals", 80)


def _reference_lines(analysis: Analysis, ax: Axes) -> None:
    ax.axhline(0, color=INK, linewidth=0.8)
    average = analysis.units.factor * analysis.average.value
    ax.axhline(average, color=GREY, linewidth=1, linestyle="--", label="Average")


def _plottable(values: pd.Series) -> np.ndarray:
    """Durations become days."""
    if values.dtype.kind == "m":
        return (values / pd.Timedelta(days=1)).to_numpy()
    return values.to_numpy(dtype="datetime64[us]" if values.dtype.kind == "M" else float)


def _scatter_rows(analysis: Analysis, ax: Axes, name: str) -> None:
    values = analysis.covariates[name]
    rows = np.flatnonzero(values.notna())
    rows = rows[evenly_spaced(len(rows), _MOST_POINTS)]
    effects = analysis.units.factor * analysis.fitted_effects["effect"].iloc[rows]
    ax.plot(_plottable(values.iloc[rows]), effects, "o", color=GREY, alpha=0.35, markersize=2.5, mew=0)
    if values.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        ax.locator_params(axis="x", nbins=6)


def _held_out(analysis: Analysis) -> Heterogeneity:
    if analysis.heterogeneity is None:
        raise InputError(f"The held-out check was not run. {analysis.skipped['Held-out check']}")
    return analysis.heterogeneity
