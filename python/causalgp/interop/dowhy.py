"""Any causalgp estimator as a DoWhy estimation method, with the estimand that was asked for."""

from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from dowhy.causal_estimator import CausalEstimate, CausalEstimator
from scipy.stats import norm
from sklearn.base import clone

import causalgp
from causalgp.errors import InputError, listing
from causalgp.estimate import Estimate, check_choice
from causalgp.estimator import EffectEstimator, IntervalEstimator
from causalgp.inputs import row_mask
from causalgp.inputs.contrast import contrast_arms
from causalgp.inputs.labels import label_key

_POSITION = "__causalgp_position__"


class Adapter(CausalEstimator):
    """Use as `estimate_effect(estimand, method_name=DOWHY_METHOD, method_params={"estimator": ...})`.

    `estimator` is an unfitted causalgp estimator, a CMGP by default. A copy is fitted with DoWhy's effect
    modifiers as X and its adjustment set as W, and is kept as `estimator_`.
    """

    def __init__(self, identified_estimand: Any, estimator: Any = None, **options: Any) -> None:
        super().__init__(identified_estimand, **options)
        self.estimator = causalgp.CMGP() if estimator is None else estimator

    def fit(
        self, data: pd.DataFrame, effect_modifier_names: list[str] | None = None, **fit_params: Any
    ) -> "Adapter":
        """Keep the data. The fit itself waits for `estimate_effect`, which says what counts as treated."""
        target = self._target_estimand
        if target.identifier_method not in ("backdoor", "general_adjustment"):
            raise InputError(f"causalgp adjusts for confounders; it cannot use {target.identifier_method!r}")
        if len(target.treatment_variable) != 1 or len(target.outcome_variable) != 1:
            raise InputError("causalgp needs exactly one treatment and one outcome")
        self._set_effect_modifiers(data, effect_modifier_names)
        self._data, self._fit_params = data.copy(), fit_params
        self._observed_common_causes_names = list(target.get_adjustment_set())
        self._observed_common_causes = self._encode(data[self._observed_common_causes_names], "common_causes")
        self._fitted_with: dict[str, Any] | None = None
        self.symbolic_estimator = self.construct_symbolic_estimator(target)
        return self

    def estimate_effect(
        self,
        data: pd.DataFrame,
        treatment_value: Any = 1,
        control_value: Any = 0,
        target_units: Any = "ate",
        **_: Any,
    ) -> CausalEstimate:
        """The effect among `target_units`: "ate", "att", "atc", a function that picks rows, or new rows."""
        self.update_input(treatment_value, control_value, target_units)
        self._estimate = self._average(data, target_units)
        result = CausalEstimate(
            data=data,
            treatment_name=self._target_estimand.treatment_variable,
            outcome_name=self._target_estimand.outcome_variable,
            estimate=self._estimate.value,
            target_estimand=self._target_estimand,
            realized_estimand_expr=self.symbolic_estimator,
            control_value=control_value,
            treatment_value=treatment_value,
            causalgp_estimate=self._estimate,
        )
        result.add_estimator(self)
        return result

    def effect(self, rows: pd.DataFrame) -> np.ndarray:
        """Individual effects: given the effect modifiers alone, unless `rows` has every confounder too."""
        X, W = self._covariates(rows)
        return self._individual().effect(X, W=W)

    def construct_symbolic_estimator(self, estimand: Any) -> str:
        terms = " + ".join([*estimand.treatment_variable, *self._observed_common_causes_names])
        given = f" | {', '.join(self._effect_modifier_names)}" if self._effect_modifier_names else ""
        return f"{type(self.estimator).__name__}: {estimand.outcome_variable[0]} ~ {terms}{given}"

    def _average(self, data: pd.DataFrame, units: Any) -> Estimate:
        if isinstance(units, pd.DataFrame):
            self._fit_once("ate")
            return self._average_new_rows(units)
        if not callable(units):
            check_choice("target_units", units, ("ate", "att", "atc"))
        estimand = "ate" if callable(units) else units
        self._fit_once(estimand)
        subset = row_mask(units(data), data.index, "target_units") if callable(units) else None
        if not data.equals(self._data):
            if estimand != "ate":
                level = self._treatment_value if estimand == "att" else self._control_value
                subset = (data[self._target_estimand.treatment_variable[0]] == level).to_numpy()
            return self._average_new_rows(data if subset is None else data[subset], estimand)
        return self._average_fitted_rows(estimand, subset)

    def _fit_once(self, estimand: str) -> None:
        """Fit a copy of the estimator, unless the last one serves this request."""
        self._check_treatment_value()
        options = {"treated": self._treatment_value}
        if "estimand" in self.estimator.get_params(deep=False):
            options["estimand"] = estimand
        if options != self._fitted_with:
            target, (X, W) = self._target_estimand, self._covariates(self._data)
            Y, T = self._data[target.outcome_variable[0]], self._data[target.treatment_variable[0]]
            self.estimator_ = (
                clone(self.estimator).set_params(**options).fit(Y, T, X=X, W=W, **self._fit_params)
            )
            self._fitted_with = options
        levels = self.estimator_.cohort_.levels
        if contrast_arms(self._control_value, self._treatment_value, levels, 1)[0] != 0:
            raise InputError(f"control_value must be {levels[0]!r}; got {self._control_value!r}")

    def _check_treatment_value(self) -> None:
        asked, own = self._treatment_value, self.estimator.treated
        name = self._target_estimand.treatment_variable[0]
        values = self._data[name].drop_duplicates().tolist()
        if label_key(asked) not in map(label_key, values):
            raise InputError(
                f"treatment_value={asked!r} is not a value of {name!r}, which has {listing(values)}; "
                "pass treatment_value and control_value to estimate_effect"
            )
        if own is not None and label_key(own) != label_key(asked):
            raise InputError(f"The estimator has treated={own!r}, but treatment_value is {asked!r}")

    def _average_fitted_rows(self, estimand: str, subset: np.ndarray | None) -> Estimate:
        accepted = signature(self.estimator_.average_effect).parameters
        options: dict[str, Any] = {"estimand": estimand} if "estimand" in accepted else {}
        if subset is not None:
            if "subset" not in accepted:
                raise InputError(
                    f"{type(self.estimator).__name__} has no effects for subsets; pass those rows as data"
                )
            options["subset"] = subset
        return self.estimator_.average_effect(**options)

    def _average_new_rows(self, rows: pd.DataFrame, estimand: str = "ate") -> Estimate:
        model, (X, W) = self._individual(), self._covariates(rows)
        if isinstance(model, IntervalEstimator):
            mean = model.const_marginal_ate_inference(X, W=W)
            return Estimate(
                mean.mean_point[0],
                mean.stderr_mean[0],
                estimand,
                target="sample",
                n=len(rows),
                link=mean.link,
            )
        return Estimate(model.ate(X, W=W), np.nan, estimand, target="sample", n=len(rows))

    def _individual(self) -> EffectEstimator:
        if not isinstance(self.estimator_, EffectEstimator):
            raise InputError(
                f"{type(self.estimator).__name__} has no individual effects; use CMGP for new rows"
            )
        return self.estimator_

    def _covariates(self, rows: pd.DataFrame) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
        """X and W from these rows. W is None if the rows hold none of the confounders."""
        modifiers = self._effect_modifier_names
        confounders = [name for name in self._observed_common_causes_names if name not in modifiers]
        X, W = rows.filter(items=modifiers), rows.filter(items=confounders)
        return X if modifiers else None, W if W.shape[1] else None

    def _estimate_confidence_intervals(self, confidence_level: float, **_: Any) -> tuple[float, float]:
        self._estimate_std_error()
        return self._estimate.interval(1 - confidence_level)

    def _estimate_std_error(self, method: Any = None, **_: Any) -> float:
        if not np.isfinite(self._estimate.stderr):
            raise NotImplementedError("This estimator has no standard error")  # DoWhy then bootstraps.
        return self._estimate.stderr

    def _test_significance(self, estimate_value: float, method: Any = None, **_: Any) -> dict[str, float]:
        return {"p_value": float(2 * norm.sf(abs(estimate_value) / self._estimate_std_error()))}

    def _estimate_conditional_effects(self, _: Any, *arguments: Any, **options: Any) -> pd.Series:
        """The average effect in each quantile or level of the modifiers."""
        self._fit_once("ate")
        rows = self._data.assign(**{_POSITION: np.arange(len(self._data))})
        return super()._estimate_conditional_effects(rows, self._estimate_effect_fn, *arguments, **options)

    def _estimate_effect_fn(self, group: pd.DataFrame) -> float:
        return self._average_fitted_rows("ate", np.isin(np.arange(len(self._data)), group[_POSITION])).value
