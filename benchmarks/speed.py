"""Prints tables of docs/performance.md: those named, or all of that page's. Run it on an idle machine.

With --write, a table that the page has no place for goes to .benchmarks/performance.md.
"""

import os
import platform
import sys
import time
import traceback
from importlib.metadata import distributions

import ours
from pages import ROOT, table_parser, write_block
from threadpoolctl import threadpool_info
from timings import TIMINGS, USUAL
from timings.cohorts import draw

_PAGE = "performance.md"
_PACKAGES = {"numpy", "scipy", "scikit-learn", "torch", "gpytorch", "econml", "dask"}


def _machine() -> str:
    versions = sorted(
        {f"{each.name} {each.version}" for each in distributions() if each.name.lower() in _PACKAGES}
    )
    blas = sorted(
        {f"OpenBLAS {i['version']} ({i['architecture']})" for i in threadpool_info() if "architecture" in i}
    )
    system = f"{os.cpu_count()} logical cores, {platform.machine()} {platform.system()}"
    return f"Measured on {system}, with Python {platform.python_version()}, {', '.join([*blas, *versions])}."


def main() -> None:
    arguments, failed = table_parser(__doc__, TIMINGS, "*").parse_args(), []
    ours.fit(draw("smooth", 100))  # Imports are not timed.
    for name in arguments.tables or USUAL:
        start = time.perf_counter()
        try:
            table = TIMINGS[name](arguments.data)
        except Exception:  # A peer that is absent or broken should not cost the other tables.
            traceback.print_exc()
            failed.append(name)
            continue
        print(f"## {name} ({time.perf_counter() - start:.0f} s)\n\n{table}\n", flush=True)
        if arguments.write:
            write_block(_PAGE, name, str(table))
            write_block(_PAGE, "machine", _machine())
            if table.plot:
                table.plot.savefig(ROOT / "docs/performance.png", dpi=110)
    if failed:
        sys.exit(f"Not measured: {', '.join(failed)}")


if __name__ == "__main__":
    main()
