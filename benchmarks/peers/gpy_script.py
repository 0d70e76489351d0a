"""Times GPy, or the paper's authors' `cmgp` package, on saved rows: gpy_script.py objective|fit FILE."""

import json
import sys
import time
import timeit

import numpy as np

try:
    import cmgp
    import GPy
except ImportError:
    sys.exit(77)


def objective(x, t, y):
    kernels = [GPy.kern.RBF(x.shape[1], ARD=True, lengthscale=10) for _ in range(2)]
    kernel = GPy.util.multioutput.LCM(x.shape[1], 2, kernels)
    arms = [t == 0, t == 1]
    model = GPy.models.GPCoregionalizedRegression(
        [x[a] for a in arms], [y[a, None] for a in arms], kernel=kernel
    )
    theta = model.optimizer_array.copy()
    return {
        "seconds": min(
            timeit.repeat(lambda: model._objective_grads(theta), number=1, repeat=5 if len(y) < 1000 else 1)
        )
    }


def fit(x, t, y):
    start = time.perf_counter()
    model = cmgp.CMGP(x, t, y, max_gp_iterations=100)
    return {"seconds": time.perf_counter() - start, "effect": np.ravel(model.predict(x)).tolist()}


print(json.dumps({"objective": objective, "fit": fit}[sys.argv[1]](**np.load(sys.argv[2]))))
