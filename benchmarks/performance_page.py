"""Writes docs/performance.md and its plot from the benchmarks' tables."""

import platform
from importlib.metadata import distributions
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from threadpoolctl import threadpool_info

DOCS = Path(__file__).parents[1] / "docs"
PACKAGES = {"numpy", "scipy", "scikit-learn", "torch", "gpytorch", "econml", "stochtree", "dask"}
COLUMNS = {
    "predicting": "Seconds for 20,000 intervals",
    "error": "√PEHE",
    "coverage": "Coverage",
    "peak_gib": "Peak GiB",
    "threads": "Threads",
}
INTRODUCTION = """# Performance

This page is written by one command. Run it with nothing else running:

```sh
env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE pytest benchmarks --data FOLDER
```

A time is the least of its rounds; long fits run once. "Ratio" is the time over that of the table's first row.
Where a row gives threads, that count was the faster of one and all. `FOLDER` holds the
[published data sets](accuracy.md#published-benchmarks). A peer that is not installed is skipped. grf and
MatchIt need `Rscript`. `GPY_PYTHON` (GPy and `cmgp`), `CAUSALLIB_PYTHON` and `CATENETS_PYTHON` name
interpreters for the peers that need older packages.
`-k` chooses what runs, and the other tables are kept. The forests take minutes each at 100,000 rows, so a
table may lack one.
[Troubleshooting](troubleshooting.md#a-fit-is-slow) says how to make a fit faster.
"""


def _three_digits(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _duration(seconds):
    unit, size = next((u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= s)
    return f"{_three_digits(seconds / (size or 1e-9))} {unit}"


def _table(title, rows):
    extra = [key for key in COLUMNS if any(key in row for row in rows)]
    lines = [["Method", "Time", "Ratio", *(COLUMNS[key] for key in extra)], ["---"] * (3 + len(extra))]
    for row in rows:
        ratio = _three_digits(row["seconds"] / rows[0]["seconds"])
        figures = (f"{row[key]:.3g}" if key in row else "" for key in extra)
        lines.append([row["method"], _duration(row["seconds"]), ratio, *figures])
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _plot(tables):
    """A panel for each `curve` that rows name, with a line for each `series`."""
    points = pd.DataFrame([row for rows in tables.values() for row in rows if "curve" in row])
    if points.empty:
        return ""
    figure = Figure(figsize=(3.8 * points.curve.nunique(), 3.4), layout="constrained")
    panels = figure.subplots(1, points.curve.nunique(), squeeze=False)[0]
    for axes, (title, curve) in zip(panels, points.groupby("curve"), strict=True):
        for name, series in curve.sort_values("rows").groupby("series"):
            axes.loglog(series.rows, series.seconds, "o-", label=name, markersize=3)
        axes.set(title=title, xlabel="Rows", ylabel="Seconds")
        axes.tick_params(which="minor", labelbottom=False, labelleft=False)
        axes.legend(fontsize=7)
    figure.savefig(DOCS / "performance.png", dpi=110)
    return "![Time against rows](performance.png)\n"


def write_page(tables, cpu):
    versions = sorted({f"{d.name} {d.version}" for d in distributions() if d.name.lower() in PACKAGES})
    blas = {
        f"OpenBLAS {i['version']} ({i['architecture']} kernel)"
        for i in threadpool_info()
        if "architecture" in i
    }
    vectors = next(
        (flag for flag in ("avx512f", "avx2", "asimd") if flag in cpu.get("flags", ())), "no wide vectors"
    )
    machine = (
        f"Measured on {cpu.get('brand_raw')}, {cpu.get('count')} logical cores, {vectors}, "
        f"{platform.system()}, Python {platform.python_version()}; {', '.join(sorted(blas))}; "
        f"{', '.join(versions)}.\n"
    )
    parts = [INTRODUCTION, machine, _plot(tables), "## Tables\n", *(_table(*item) for item in tables.items())]
    (DOCS / "performance.md").write_text("\n".join(parts), "utf-8")
