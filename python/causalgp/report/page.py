"""The HTML page: one file, with no scripts and nothing to fetch."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from causalgp import __version__
from causalgp.report import plots, units, wording
from causalgp.report.analysis import Analysis
from causalgp.report.drawing import INK

_WIDTH = 8.0  # Inches, as are the heights.
_ROW_HEIGHT = 0.235
_STYLE = {
    "svg.fonttype": "none",  # The browser draws the text, in whatever script it is written.
    "svg.hashsalt": "causalgp",
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.edgecolor": "#8a929b",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}


def render(analysis: Analysis) -> str:
    environment = Environment(
        loader=PackageLoader("causalgp.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"count": "{:,.0f}".format, "number": units.number, "percent": units.percent}
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        images = _images(analysis)
    cohort, check = analysis.model.cohort_, analysis.heterogeneity
    return environment.get_template("report.html").render(
        analysis=analysis,
        cohort=cohort,
        units=analysis.units,
        level=units.level(analysis.alpha),
        wording=wording,
        images=images,
        method_notes=_method_notes(analysis),
        balance_means=partial(_balance_means, analysis),
        area_units=check and units.Units.for_estimate(check.qini, cohort.binary, None),
        love_terms=plots.LOVE_TERMS,
        version=__version__,
    )


def _images(analysis: Analysis) -> dict[str, str]:
    def image(height: float, *panels: Callable[..., object], share_y: bool = False) -> str:
        return _image(analysis, height, panels, share_y)

    def rows(count: int) -> float:
        return 0.7 + _ROW_HEIGHT * count

    averages, subgroups = analysis.averages, analysis.subgroups
    drivers = [partial(plots.driver, name=name) for name in analysis.profiles["covariate"].unique()]
    images = {
        "overlap": image(3.0, plots.overlap),
        "love": image(rows(min(len(analysis.balance), plots.LOVE_TERMS) + 1), plots.love),
        "forest": image(rows(len(averages) + averages["estimand"].nunique()), plots.forest),
        "effects": image(3.4, plots.sorted_effects),
        "drivers": image(5.4 if len(drivers) > 2 else 2.8, *drivers, share_y=True),
        "subgroups": image(rows(len(subgroups) + subgroups["covariate"].nunique()), plots.subgroups),
    }
    if analysis.heterogeneity is not None:
        images["held_out"] = image(3.0, plots.calibration, plots.qini)
    return images


def _image(analysis: Analysis, height: float, panels: Sequence[Callable[..., object]], share_y: bool) -> str:
    """The panels, two to a row, as the address of an SVG image."""
    figure = Figure(figsize=(_WIDTH, height), dpi=72)
    canvas = FigureCanvasSVG(figure)
    shape = (len(panels) + 1) // 2, min(len(panels), 2)
    for position, draw in enumerate(panels):
        shared = figure.axes[0] if share_y and position else None
        ax = figure.add_subplot(*shape, position + 1, sharey=shared)
        draw(analysis, ax)
        if share_y and position % 2:
            ax.set_ylabel("")
    ConstrainedLayoutEngine(hspace=0.08, wspace=0.04).execute(figure)  # savefig would draw it all twice.
    svg = BytesIO()
    canvas.print_svg(svg, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"


def _method_notes(analysis: Analysis) -> dict[str, list[str]]:
    """The notes by the estimates that they apply to, each note once."""
    estimates: dict[str, list[str]] = {}
    for row in analysis.averages.itertuples():
        for note in row.notes:
            estimates.setdefault(note, []).append(f"{row.method}, {row.estimand}")
    notes: dict[str, list[str]] = {}
    for note, names in estimates.items():
        notes.setdefault("; ".join(names), []).append(note)
    return notes


def _balance_means(analysis: Analysis, row: pd.Series) -> list[str]:
    """The treated and the control mean of one term: shares, dates or numbers."""
    means = [row["mean_treated"], row["mean_control"]]
    if row["binary"]:
        return [f"{mean:.1%}" for mean in means]
    if analysis.covariates[row["covariate"]].dtype.kind == "M":
        return [str(np.datetime64(round(days), "D")) for days in means]
    decimals = units.decimals_for(max(map(abs, means)), digits=3)
    return [units.number(mean, decimals) for mean in means]
