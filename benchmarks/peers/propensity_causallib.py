"""Time causallib's weighting analysis on the rows that timings/other_estimators.py saved.

    python propensity_causallib.py FILE COLUMNS

FILE holds doubles row by row: the treatment, the outcome, then the covariates. Prints the best of three
times in seconds, then the ATE. causallib needs pandas 2, so this may run in an environment of its own.
"""

import sys
import timeit
from importlib.util import find_spec

if find_spec("causallib") is None:
    sys.exit(77)

import numpy as np
import pandas as pd
from causallib.estimation import IPW
from causallib.metrics.weight_metrics import calculate_covariate_balance
from sklearn.linear_model import LogisticRegression

rows = np.fromfile(sys.argv[1]).reshape(-1, int(sys.argv[2]))
t, y, x = pd.Series(rows[:, 0].astype(int)), pd.Series(rows[:, 1]), pd.DataFrame(rows[:, 2:])


def analyse():
    model = IPW(LogisticRegression(C=np.inf)).fit(x, t)
    weights = model.compute_weights(x, t)
    calculate_covariate_balance(x, t, weights)
    means = model.estimate_population_outcome(x, t, y, w=weights)
    return means[1] - means[0]


effect = analyse()
print(min(timeit.repeat(analyse, number=1, repeat=3)), effect)
