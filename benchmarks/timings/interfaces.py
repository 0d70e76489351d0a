"""The same work through Python, C++ and the command."""

import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import ours
import pandas as pd
from pages import ROOT, Table

from causalgp.datasets import Sample
from timings.clock import output_of, seconds
from timings.cohorts import OUTCOMES, draw
from timings.fits import with_sampling

_FLAGS = {
    "event": "--event",
    "exposure": "--exposure",
    "clusters": "--clusters",
    "sample_weight": "--weights",
}
_ROWS = 3100


def native_program() -> Path:
    """Builds native.cpp on the system's LAPACK, unless it is up to date."""
    build = ROOT / "build/benchmark"
    options = [
        "-DCAUSALGP_BENCHMARK=ON",
        f"-DCMAKE_PREFIX_PATH={sysconfig.get_path('purelib')}",
        "-DCMAKE_UNITY_BUILD=ON",
    ]
    output_of(["cmake", "-S", ROOT, "-B", build, "-G", "Ninja", *options])
    output_of(["cmake", "--build", build])
    return build / "causalgp_benchmark"


def _in_python(sample: Sample) -> float:
    def analyse() -> None:
        model = ours.fit(sample)
        for arm in model.arms_[1:]:
            pair = model.compare(arm, 0)
            pair.effect_interval(sample.x)
            pair.average_effect()

    return seconds(analyse)


def _in_cpp(program: Path, sample: Sample) -> float:
    unused = np.full(len(sample.y), np.nan)
    columns = np.vstack(
        [sample.y, sample.t, *(sample.keywords.get(name, unused) for name in _FLAGS), sample.x.T]
    )
    with TemporaryDirectory() as folder:
        columns.tofile(path := Path(folder) / "rows.bin")
        return float(output_of([program, path, *columns.T.shape]))


def _command(*arguments: object) -> float:
    return seconds(output_of, [sys.executable, "-m", "causalgp", *arguments], most_rounds=1)


def _by_command(sample: Sample) -> tuple[float, float]:
    """The seconds for `analyze`, and for `predict` on the same rows."""
    flags = ["--treatment", "t", "--outcome", "y", *(["--control", 0] if sample.options else [])]
    flags += [part for name in sample.keywords for part in (_FLAGS[name], name)]
    with TemporaryDirectory() as folder:
        ours.as_table(sample)[0].to_csv(path := Path(folder) / "rows.csv", index=False, float_format="%.6g")
        analysing = _command("analyze", path, "--out", folder, *flags)
        return analysing, _command("predict", Path(folder) / "model.cgp", path)


def _warm_up() -> None:
    """The first run compiles bytecode and lists the fonts."""
    _by_command(draw("smooth", 100))


def interfaces(_: Path | None) -> Table:
    """Each kind of cohort through Python, C++ and the command"""
    program, rows = native_program(), []
    samples = {name: draw(design, _ROWS) for name, design in OUTCOMES.items()}
    _warm_up()
    for name, sample in (samples | with_sampling(samples["Continuous"])).items():
        native = None if np.isnan(sample.x).any() else _in_cpp(program, sample)
        rows.append((name, _in_python(sample), native, *_by_command(sample)))
    start_up = seconds(output_of, [sys.executable, "-c", "from causalgp import CMGP"])
    return Table(
        pd.DataFrame(rows, columns=["Cohort", "Python (s)", "C++ (s)", "`analyze` (s)", "`predict` (s)"]),
        f"Python and C++ fit {_ROWS:,} rows and give their intervals and the ATE; C++ draws no gaps. "
        "`analyze` adds the other methods, two refits and the page. "
        f"Starting Python and importing `CMGP` takes {start_up:.1f} s of each command.",
    )


def wide_command(_: Path | None) -> Table:
    """`causalgp analyze` with 100 and 1,000 columns"""
    _warm_up()
    frame = pd.DataFrame({"Columns": [100, 1000]})
    frame["Seconds"] = [_by_command(draw("thresholds", 2000, columns))[0] for columns in frame.Columns]
    return Table(frame.assign(Ratio=frame.Seconds / frame.Seconds[0]))
