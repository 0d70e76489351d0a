"""Writes a cohort, its intervals and its model for agreement.cpp: write_case.py FOLDER"""

import sys
from pathlib import Path

import numpy as np

import causalgp as cg

folder = Path(sys.argv[1])
data = cg.datasets.simulate("thresholds", n=200, d=4)
model = cg.CMGP().fit(data.y, data.t, X=data.x)
np.savetxt(folder / "rows.txt", np.vstack([data.y, data.t, *model.effect_interval(), data.x.T]))
model.save(folder / "model.cgp")
