import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def confounded():
    """Rows in which `w` raises the chance of treatment, the outcome and the effect, so that ATT > ATE."""
    rng = np.random.default_rng(0)
    x, w, noise = rng.normal(size=(3, 300))
    t = (rng.random(300) < expit(w)).astype(int)
    effect = 2 + x + w
    return pd.DataFrame({"x": x, "w": w, "t": t, "y": 2 * w + t * effect + 0.3 * noise, "effect": effect})
