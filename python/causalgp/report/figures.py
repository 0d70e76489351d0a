"""The page's figures, as SVG."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BytesIO

from matplotlib import style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from causalgp.report import plots
from causalgp.report.drawing import GREY, INK
from causalgp.report.findings import Comparison, Findings
from causalgp.report.tables import exhibit_name

_WIDTH = 8.0  # Inches, as are the heights.
_ROW_HEIGHT = 0.235
_STYLE = {
    "svg.fonttype": "none",  # The browser draws the text, in whatever script it is written.
    "svg.hashsalt": "causalgp",
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.titley": 1.0,  # Or each drawing measures every tick to find room for a title.
    "axes.edgecolor": GREY,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}


def all_figures(findings: Findings) -> dict[str, bytes]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figures = {}
        if findings.survival:
            figures["survival"] = _svg(findings, 2.9 + _rows(len(findings.arms)), [plots.survival])
        for comparison in findings.comparisons:
            for name, svg in _comparison_figures(comparison):
                figures[exhibit_name(name, findings, comparison)] = svg
    return figures


def _rows(count: int) -> float:
    return 0.8 + _ROW_HEIGHT * count


def _comparison_figures(comparison: Comparison) -> Iterator[tuple[str, bytes]]:
    svg, averages, subgroups = partial(_svg, comparison), comparison.averages, comparison.subgroups
    yield "overlap", svg(3.0, [plots.overlap])
    if len(comparison.balance):
        yield "love", svg(_rows(min(len(comparison.balance), plots.LOVE_TERMS) + 1), [plots.love])
    yield "forest", svg(_rows(len(averages) + averages["estimand"].nunique()), [plots.forest])
    yield "effects", svg(3.4, [plots.sorted_effects])
    if drivers := [partial(plots.driver, name=name) for name in comparison.profiles["covariate"].unique()]:
        yield "drivers", svg(5.4 if len(drivers) > 2 else 2.8, drivers, share_y=True)
    if len(subgroups):
        yield "subgroups", svg(_rows(len(subgroups) + subgroups["covariate"].nunique()), [plots.subgroups])
    if comparison.heterogeneity:
        yield "held-out", svg(3.0, [plots.calibration, plots.qini])


def _svg(
    source: Findings | Comparison,
    height: float,
    panels: Sequence[Callable[..., object]],
    share_y: bool = False,
) -> bytes:
    """The panels, two to a row."""
    figure = Figure(figsize=(_WIDTH, height), dpi=72)
    canvas = FigureCanvasSVG(figure)
    shape = (len(panels) + 1) // 2, min(len(panels), 2)
    for position, draw in enumerate(panels):
        shared = figure.axes[0] if share_y and position else None
        ax = figure.add_subplot(*shape, position + 1, sharey=shared)
        draw(source, ax)
        if share_y and position % 2:
            ax.set_ylabel("")
    ConstrainedLayoutEngine(hspace=0.08, wspace=0.04).execute(figure)  # savefig would draw it all twice.
    svg = BytesIO()
    canvas.print_svg(svg, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return svg.getvalue()
