// How much of each cell a row is expected to show, given its arm and covariates: the chance that it is still
// followed, or its expected exposure. The likelihood does not need this; the corrected averages do.
#pragma once

#include <optional>

#include "likelihood/likelihood.hpp"
#include "search/regression.hpp"

namespace causalgp {

// A regression of the log hazard of being censored, or of the log mean exposure; or nothing if rows are all
// seen in full.
std::optional<Regression> fit_retention(const Data& data, const Likelihood& likelihood);

// rows x periods. For a censored outcome, it is the chance of being followed to the middle of each.
Matrix retention_of(const std::optional<Regression>& retention, const Likelihood& likelihood,
                    const Data& data);

}  // namespace causalgp
