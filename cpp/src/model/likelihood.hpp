// How outcomes become Gaussian observations of the latent functions.
#pragma once

#include "search/regression.hpp"

namespace causalgp {

// Expectation propagation for a probit likelihood. Given each row's 0/1 `label` and a normal belief about its
// latent value less `offset`, sets `data.y` and `data.noise` to the observation that has the same effect.
void set_probit_sites(const VectorView& label, double offset, const VectorView& mean,
                      const VectorView& variance, Observations& data);

// Rows as Gaussian observations. For a binary outcome these are probit sites, kept beside their labels.
struct Evidence {
  Observations data;
  Vector labels = {};
  double offset = 0;

  bool binary() const { return labels.size() > 0; }
  Evidence take(const std::vector<Index>& rows) const {
    return {data.take(rows), binary() ? Vector(labels(rows)) : Vector(), offset};
  }

  // From the current sites' leave-one-out residuals and their variances.
  void update_sites(const VectorView& residual, const VectorView& variance) {
    set_probit_sites(labels, offset, Vector(data.y - residual), Vector(variance - data.noise), data);
  }
};

// Regresses the size of `data.y`, which holds residuals, on the leading columns. Empty if it is even.
Regression fit_noise_profile(Observations data, Index columns);

// Sets `data.noise` to the square of the profile.
void apply_noise_profile(const Regression& profile, Observations& data);

}  // namespace causalgp
