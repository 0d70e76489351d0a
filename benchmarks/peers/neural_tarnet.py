"""Fit CATENets' TARNet (JAX, its defaults) in an interpreter that need not have causalgp.

Usage: neural_tarnet.py PROBLEMS.npz RESULTS.npz. The first stacks y, t, x and query over problems.
"""

import sys
import time

import numpy as np
from catenets.models.jax import TARNet

if __name__ == "__main__":
    problems = np.load(sys.argv[1])
    effects, seconds = [], []
    for y, t, x, query in zip(*(problems[name] for name in ("y", "t", "x", "query")), strict=True):
        start = time.perf_counter()
        model = TARNet()
        model.fit(x, y, t)
        effects.append(np.ravel(model.predict(query)))
        seconds.append(time.perf_counter() - start)
    np.savez(sys.argv[2], effects=effects, seconds=seconds)
