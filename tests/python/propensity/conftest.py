from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture
def confounded():
    """Draws rows with a logistic score, a linear outcome and an effect of 1 (in log odds, if binary)."""

    def draw(n=400, seed=0, binary=False):
        rng = np.random.default_rng(seed)
        x = rng.standard_normal((n, 3))
        score = expit(x @ [0.6, -0.4, 0.2] - 1)
        t = rng.random(n) < score
        mean = x @ [1.0, -0.3, 0.5] + t
        y = (rng.random(n) < expit(mean - 1)).astype(float) if binary else mean + rng.standard_normal(n)
        return SimpleNamespace(y=y, t=t, x=pd.DataFrame(x, columns=["a", "b", "c"]), score=score, rng=rng)

    return draw
