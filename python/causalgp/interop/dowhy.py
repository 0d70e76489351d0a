"""Any causalgp estimator as a DoWhy estimation method, with the estimand that was asked for."""

from inspect import signature
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from dowhy.causal_estimator import CausalEstimate, CausalEstimator
from sklearn.base import clone

import causalgp
from causalgp.errors import InputError, listing
from causalgp.estimate import Estimate, check_choice
from causalgp.estimator import EffectEstimator, IntervalEstimator
from causalgp.inputs import row_mask
from causalgp.inputs.labels import label_key

_POSITION = "__causalgp_position__"
_ADDED_BY_DOWHY = ("causalgp_estimator", "fit_params")  # To the options of the constructor.


class Adapter(CausalEstimator):
    """Use as `estimate_effect(estimand, method_name=DOWHY_METHOD, method_params={"estimator": ...})`.

    `estimator` is an unfitted causalgp estimator, a CMGP by default. A copy is fitted with DoWhy's effect
    modifiers as X and its adjustment set as W. It is kept as `estimator_`, as a view if there are several
    arms or a `horizon` or `measure`. `fit_params` name columns, such as `{"clusters": "village"}`.
    """

    def __init__(
        self, identified_estimand: Any, init_params: dict[str, Any] | None = None, **options: Any
    ) -> None:
        options |= init_params or {}
        dowhys = {
            name: options.pop(name) for name in signature(CausalEstimator).parameters if name in options
        }
        super().__init__(identified_estimand, **dowhys)
        self._measure = {name: options.pop(name) for name in ("horizon", "measure") if name in options}
        estimator = options.pop("estimator", None)
        self.estimator = causalgp.CMGP() if estimator is None else estimator
        if unknown := [name for name in options if name not in _ADDED_BY_DOWHY]:
            raise InputError(
                f"method_params has {listing(unknown)}, which would be ignored; set an estimator's options "
                "on the `estimator`, and name columns under `fit_params`"
            )
        self._fit_params: dict[str, Any] = {}

    def fit(
        self, data: pd.DataFrame, effect_modifier_names: list[str] | None = None, **fit_params: Any
    ) -> Self:
        """Keep the data. The fit itself waits for `estimate_effect`, which says what counts as treated."""
        target = self._target_estimand
        if target.identifier_method not in ("backdoor", "general_adjustment"):
            raise InputError(f"causalgp adjusts for confounders; it cannot use {target.identifier_method!r}")
        if len(target.treatment_variable) != 1 or len(target.outcome_variable) != 1:
            raise InputError("causalgp needs exactly one treatment and one outcome")
        self._set_effect_modifiers(data, effect_modifier_names)
        self._data = data.copy()
        self._fit_params = fit_params or self._fit_params  # DoWhy's bootstrap refits a copy without them.
        self._observed_common_causes_names = list(target.get_adjustment_set())
        self._observed_common_causes = self._encode(data[self._observed_common_causes_names], "common_causes")
        self._fitted_with: dict[str, Any] | None = None
        self.symbolic_estimator = self.construct_symbolic_estimator(target)
        return self

    def estimate_effect(
        self,
        data: pd.DataFrame,
        treatment_value: Any = None,
        control_value: Any = None,
        target_units: Any = "ate",
        **_: Any,
    ) -> CausalEstimate:
        """The effect among `target_units`: "ate", "att", "atc", a function that picks rows, or new rows."""
        # DoWhy's permutation test leaves the two values out, and means those of the estimate under test.
        treatment_value = getattr(self, "_treatment_value", 1) if treatment_value is None else treatment_value
        control_value = getattr(self, "_control_value", 0) if control_value is None else control_value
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
        return self.estimator_.average_effect(estimand, subset=subset)

    def _fit_once(self, estimand: str) -> None:
        """Fit a copy of the estimator, unless the last one serves this request."""
        target = self._target_estimand
        Y, T = self._data[target.outcome_variable[0]], self._data[target.treatment_variable[0]]
        options = self._arm_options(T)
        if "estimand" in self.estimator.get_params(deep=False):
            options["estimand"] = estimand
        if options != self._fitted_with:
            X, W = self._covariates(self._data)
            self._model = clone(self.estimator).set_params(**options).fit(Y, T, X=X, W=W, **self._columns())
            self._fitted_with = options
        model = self._model
        if "control" in options:
            model = model.compare(self._treatment_value, self._control_value)
        if self._measure:
            model = model.at(**{"horizon": None} | self._measure)
        self.estimator_ = model

    def _arm_options(self, T: pd.Series) -> dict[str, Any]:
        """The estimator's options that set the contrast asked for."""
        values = {label_key(value): value for value in T.dropna().drop_duplicates().tolist()}
        asked = {"treatment_value": self._treatment_value, "control_value": self._control_value}
        for name, value in asked.items():
            if label_key(value) not in values:
                raise InputError(
                    f"{name}={value!r} is not a value of {T.name!r}, which has {listing(values.values())}; "
                    "pass treatment_value and control_value to estimate_effect"
                )
        if label_key(self._treatment_value) == label_key(self._control_value):
            raise InputError(f"treatment_value and control_value are both {self._control_value!r}")
        own = self.estimator.get_params(deep=False)
        if len(values) > 2 and "control" in own:
            return {"control": self._control_value if own["control"] is None else own["control"]}
        for option, (name, value) in zip(("treated", "control"), asked.items(), strict=True):
            if own.get(option) is not None and label_key(own[option]) != label_key(value):
                raise InputError(f"The estimator has {option}={own[option]!r}, but {name} is {value!r}")
        return {"treated": self._treatment_value}

    def _columns(self) -> dict[str, Any]:
        """The fit's further arguments, taken from the data at hand so that they follow resampled rows."""
        covariates = [*self._effect_modifier_names, *self._observed_common_causes_names]
        columns = {}
        for role, given in self._fit_params.items():
            names = given if isinstance(given, list) else [given]
            if given is None or isinstance(given, Real):
                columns[role] = given
            elif not all(isinstance(name, str) and name in self._data for name in names):
                raise InputError(
                    f"In fit_params, {role} must name a column of DoWhy's data, since its refuters and "
                    f"bootstrap resample the rows; the columns are {listing(self._data.columns, 10)}"
                )
            elif role == "event" and given in covariates:
                raise InputError(f"The event {given!r} is part of the outcome, so it cannot be a covariate")
            else:
                columns[role] = self._data[given]
        return columns

    def _average_new_rows(self, rows: pd.DataFrame, estimand: str = "ate") -> Estimate:
        model, (X, W) = self._individual(), self._covariates(rows)
        if isinstance(model, IntervalEstimator):
            mean = model.ate_inference(X, W=W)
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
        self._estimate_std_error()
        return {"p_value": self._estimate.p_value}

    def _generate_bootstrap_estimates(self, *arguments: Any, **options: Any) -> Any:
        self._refuse_resampling_with("clusters")
        return super()._generate_bootstrap_estimates(*arguments, **options)

    def _test_significance_with_bootstrap(self, *arguments: Any, **options: Any) -> Any:
        self._refuse_resampling_with("clusters", "event", "exposure")  # It permutes the outcome alone.
        return super()._test_significance_with_bootstrap(*arguments, **options)

    def _refuse_resampling_with(self, *roles: str) -> None:
        for role in roles:
            if self._fit_params.get(role) is not None:
                raise InputError(
                    f"DoWhy's resampling does not allow for `{role}`; use the estimator's own interval and "
                    "p-value, by asking without 'bootstrap'"
                )

    def _estimate_conditional_effects(self, _: Any, *arguments: Any, **options: Any) -> pd.Series:
        """The average effect in each quantile or level of the modifiers."""
        self._fit_once("ate")
        rows = self._data.assign(**{_POSITION: np.arange(len(self._data))})
        return super()._estimate_conditional_effects(rows, self._estimate_effect_fn, *arguments, **options)

    def _estimate_effect_fn(self, group: pd.DataFrame) -> float:
        subset = np.isin(np.arange(len(self._data)), group[_POSITION])
        return self.estimator_.average_effect("ate", subset=subset).value
