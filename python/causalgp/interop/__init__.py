"""Adapters for other causal-inference libraries. EconML's tools take the estimators as they are."""

DOWHY_METHOD = "backdoor.causalgp.interop.dowhy.Adapter"
"""The `method_name` under which DoWhy's `estimate_effect` finds the adapter."""
