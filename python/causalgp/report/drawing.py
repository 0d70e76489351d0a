"""What the plots share: colours, axes, and labels that stay text."""

import re
import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

# Told apart with any common colour blindness.
BLUE, PALE_BLUE, ORANGE, GREY, INK = "#1f6aa5", "#a9c8e2", "#d9730d", "#8a929b", "#1d2733"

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


def interval_rows(
    ax: Axes, values: pd.DataFrame, headings: Sequence[str], labels: Sequence[str], colours: Sequence[str]
) -> None:
    """A point and a line for each row's effect, lower and upper, with a heading wherever that changes."""
    names: list[str] = []
    positions, bold = [], []
    for row, (heading, label) in enumerate(zip(headings, labels, strict=True)):
        if row == 0 or heading != headings[row - 1]:
            bold.append(len(names))
            names.append(heading)
        positions.append(len(names))
        names.append(label)
    label_rows(ax, names)
    for text in np.array(ax.get_yticklabels())[bold]:
        text.set_fontweight("bold")
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.hlines(positions, values["lower"], values["upper"], colors=colours, linewidth=1.8)
    ax.scatter(values["effect"], positions, c=colours, s=28, zorder=3)


def evenly_spaced(count: int, most: int) -> np.ndarray:
    """At most `most` positions from the first to the last, so that a plot's size has a bound."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
