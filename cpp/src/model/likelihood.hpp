// How outcomes become Gaussian observations of the latent functions.
#pragma once

#include "search/regression.hpp"

namespace causalgp {

// Expectation propagation for a probit likelihood. Given each row's 0/1 `label` and a normal belief about its
// latent value less `offset`, sets `data.y` and `data.noise` to the observation that has the same effect.
void set_probit_sites(const VectorView& label, double offset, const VectorView& mean, const VectorView& variance,
                      Observations& data);

// Regresses the size of `data.y`, which holds residuals, on the leading columns. Empty if it is even.
Regression fit_noise_profile(Observations data, Index columns);

// Sets `data.noise` to the square of the profile.
void apply_noise_profile(const Regression& profile, Observations& data);

}  // namespace causalgp
