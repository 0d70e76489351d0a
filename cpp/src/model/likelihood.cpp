#include "model/likelihood.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "normal.hpp"
#include "search/term_search.hpp"

namespace causalgp {

void set_probit_sites(const VectorView& label, double offset, const VectorView& mean,
                      const VectorView& variance, Observations& data) {
  for (Index i = 0; i < label.size(); ++i) {
    const double sign = (2 * label[i]) - 1;
    const double belief = std::max(variance[i], 0.0);
    const double spread = std::sqrt(1 + belief);
    const double z = std::clamp(sign * (offset + mean[i]) / spread, -30.0, 5.0);
    const double hazard = normal_pdf(z) / normal_cdf(z);
    data.y[i] = mean[i] + (sign * spread / (z + hazard));
    data.noise[i] = (spread * spread / (hazard * (z + hazard))) - belief;
  }
}

Regression fit_noise_profile(Observations data, Index columns) {
  data.y = data.y.cwiseAbs();
  for (int arm = 0; arm < 2; ++arm) {
    auto own = data.y.segment(data.start(arm), data.count(arm));
    own /= own.mean() + 1e-12;
  }
  Regression profile = search_terms(data, {columns, columns, false, 1}).regression;
  if (profile.size() == 2) return {};
  // The search resists outliers, and so underestimates the mean.
  const double level = fitted_values(profile, data.x, data.controls).mean();
  if (level < 0.1) return {};
  for (Regressor& regressor : profile) regressor.coefficient /= level;
  return profile;
}

void apply_noise_profile(const Regression& profile, Observations& data) {
  if (profile.empty()) return;
  data.noise = fitted_values(profile, data.x, data.controls).array().max(0.4).min(4.0).square();
}

}  // namespace causalgp
