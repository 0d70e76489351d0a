// The chance that a row is still followed in each period, given its arm and covariates. The hazards do not need
// it; the corrected averages do.
#pragma once

#include <optional>

#include "likelihood/likelihood.hpp"
#include "search/regression.hpp"

namespace causalgp {

// A regression of the log hazard of being censored, or nothing if no row is.
std::optional<Regression> fit_censoring(const Data& data, const Likelihood& likelihood);

// rows x periods: the chance of being followed to the middle of each.
Matrix retention_of(const Regression& censoring, const Likelihood& likelihood, const Data& data);

}  // namespace causalgp
