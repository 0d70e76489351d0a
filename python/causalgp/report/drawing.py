"""What the plots share: colours, axes, and labels that stay text."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

# Told apart with any common colour blindness.
BLUE, PALE_BLUE, ORANGE, GREY, INK = "#1f6aa5", "#a9c8e2", "#d9730d", "#8a929b", "#1d2733"
ARM_COLOURS = (ORANGE, BLUE, "#009e73", "#cc79a7", "#56b4e9", INK, "#b8a000", "#7b4ea3", GREY, "#8c510a")

_OUTLYING = 3  # Typical intervals' widths from the middle, past which an interval is cut.
_CHARACTER_POINTS = 4.7  # The width of a digit in small text.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")  # SVG cannot hold them.


def literal(text: object, width: int = 60) -> str:
    """Text that matplotlib draws as it is, never as mathematics, cut in the middle to `width`."""
    plain = _CONTROL_CHARACTERS.sub(" ", str(text))
    if len(plain) > width:
        plain = f"{plain[: width // 2]}…{plain[1 - width // 2 :]}"
    return plain.replace("$", r"\$")


def wrapped(text: str, width: int) -> str:
    """As `literal`, on up to three lines."""
    return "\n".join(map(literal, textwrap.wrap(text, width, max_lines=3, placeholder="…")))


def prepared(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # Only here: the page must not start a window system.

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend_above(ax: Axes) -> None:
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, handletextpad=0.4)


def label_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Name the rows at y = 0, 1, ..., from the top."""
    ax.set_yticks(range(len(labels)), [literal(label, 40) for label in labels])
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def readable_limits(values: pd.DataFrame) -> tuple[float, float]:
    """Axis limits that hold zero and each row's lower and upper, but for rows that would flatten the rest."""
    lower, upper = values["lower"], values["upper"]
    reach = _OUTLYING * max((upper - lower).median(), values["effect"].quantile([0.1, 0.9]).diff().iloc[1])
    centre = values["effect"].median()
    low = min(lower[lower >= centre - reach].min(), values["effect"].clip(centre - reach).min(), 0)
    high = max(upper[upper <= centre + reach].max(), values["effect"].clip(upper=centre + reach).max(), 0)
    margin = 0.04 * (high - low) or 1
    return low - margin, high + margin


def interval_rows(
    ax: Axes,
    values: pd.DataFrame,
    headings: Sequence[str],
    labels: Sequence[str],
    colours: Sequence[str],
    printed: Mapping[str, Sequence[str]],
) -> None:
    """A point and a line for each row's effect, lower and upper, with a heading wherever that changes.

    `printed` has columns of text to go on the right. An arrowhead marks an interval that leaves the axis.
    """
    names: list[str] = []
    rows, bold = [], []
    for row, (heading, label) in enumerate(zip(headings, labels, strict=True)):
        if row == 0 or heading != headings[row - 1]:
            bold.append(len(names))
            names.append(heading)
        rows.append(len(names))
        names.append(label)
    positions = np.array(rows)
    label_rows(ax, names)
    for text in np.array(ax.get_yticklabels())[bold]:
        text.set_fontweight("bold")
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.hlines(positions, values["lower"], values["upper"], colors=colours, linewidth=1.8)
    ax.scatter(values["effect"], positions, c=colours, s=28, zorder=3)
    low, high = ax.set_xlim(readable_limits(values))
    for edge, marker, beyond in ((low, "<", values["lower"] < low), (high, ">", values["upper"] > high)):
        for position in positions[beyond]:
            ax.plot(edge, position, marker, color=GREY, markersize=5, clip_on=False)
    ax.locator_params(axis="x", nbins=6)

    offset = 0.0
    for header, cells in printed.items():
        offset += _CHARACTER_POINTS * (max(map(len, [header, *cells])) + 2)
        for position, cell in zip([0, *rows], [header, *cells], strict=True):
            weight = "normal" if position else "bold"
            write_at(ax, cell, (1, position), ("axes fraction", "data"), (offset, 0), fontweight=weight)


def write_at(
    ax: Axes, text: str, anchor: tuple[float, float], system: Any, offset: tuple[float, float], **font: Any
) -> None:
    """Small text that may lie outside the axes, `offset` points from the anchor. By default it ends there."""
    font = {"ha": "right", "va": "center", "fontsize": "small"} | font
    ax.annotate(literal(text), anchor, offset, system, "offset points", annotation_clip=False, **font)
