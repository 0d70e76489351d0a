"""One R process, which serves all of this process's fits. RSCRIPT names it if it is not on the PATH."""

import os
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from causalgp.datasets import Sample
from peers.answer import Answer, with_bounds

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")


@cache
def _session() -> subprocess.Popen:
    """It ends when this process does, and its input closes."""
    command = [RSCRIPT, Path(__file__).with_name("fits.R")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def fit_in_r(method: str, sample: Sample) -> Answer:
    unused = np.full(len(sample.y), np.nan)
    extras = [sample.keywords.get(name, unused) for name in ("event", "clusters", "sample_weight")]
    rows, session = np.column_stack([sample.y, sample.t, *extras, sample.x]), _session()
    with TemporaryDirectory() as folder:
        path = Path(folder) / "rows.bin"
        rows.tofile(path)
        print(method, path, rows.shape[1], sample.horizon or 0, sep="\t", file=session.stdin, flush=True)
        reply = np.array(session.stdout.readline().split(), dtype=float)
        if not reply.size:
            _session.cache_clear()
            raise RuntimeError(f"R stopped while fitting {method}; its message is above.")
        effects = np.fromfile(path).reshape(3, -1, len(rows)).transpose(0, 2, 1)
    average = with_bounds(*reply[1:].reshape(2, *sample.effect.shape[1:]))
    return Answer(effects.reshape(3, *sample.effect.shape), average, seconds=reply[0])
