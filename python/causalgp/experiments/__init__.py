"""Compare estimators over replications whose true effects are known."""

from causalgp.experiments.methods import METHODS, Method, Prediction
from causalgp.experiments.runner import Job, Replication, run_jobs
from causalgp.experiments.summary import summarise

__all__ = ["METHODS", "Job", "Method", "Prediction", "Replication", "run_jobs", "summarise"]
