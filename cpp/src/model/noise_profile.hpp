// How the size of normal noise varies with the covariates. The noise stays normal: a robust likelihood would
// estimate something other than the mean when it is skewed.
#pragma once

#include <optional>

#include "search/regression.hpp"

namespace causalgp {

// A regression of the noise's log SD, or nothing if that is even.
std::optional<Regression> fit_noise_profile(const Data& data, const Vector& residual);

// Each row's dispersion, as a multiple of its arm's.
Vector noise_of(const std::optional<Regression>& profile, const Data& data);

}  // namespace causalgp
