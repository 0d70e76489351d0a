#include "model/noise_profile.hpp"

#include <cmath>
#include <utility>

#include "prior/prior.hpp"
#include "search/term_search.hpp"

namespace causalgp {

std::optional<Regression> fit_noise_profile(const Data& data, const Vector& residual) {
  Vector size = residual.cwiseAbs();
  for (Index arm = 0; arm < data.arms(); ++arm)
    data.of_arm(arm, size) /= data.of_arm(arm, size).mean() + 1e-12;
  if (size.isZero(1e-3)) return std::nullopt;
  const Regression found =
      search_amounts(data, size, {data.x.cols(), prior::kNoiseTermCost, 1, 0, kQuickRounds});
  if (static_cast<Index>(found.regressors.size()) == data.arms()) return std::nullopt;

  // Absolute residuals are steady, but with heavy tails they overstate how far the variance falls. So the
  // profile is raised to the power that suits their squares.
  std::optional<Regression> best;
  double least = HUGE_VAL;
  for (const double power : {0.25, 0.5, 0.75, 1.0}) {
    std::optional<Regression> profile = found;
    for (Regressor& regressor : profile->regressors) regressor.coefficient *= power;
    const Vector noise = noise_of(profile, data);
    const double loss = (data.weight.dot(Vector(noise.array().log())) / data.weight.sum()) +
                        std::log(data.weight.dot(size.cwiseAbs2().cwiseQuotient(noise)));
    if (loss < least) std::tie(least, best) = std::pair(loss, std::move(profile));
  }
  return best;
}

Vector noise_of(const std::optional<Regression>& profile, const Data& data) {
  // No row counts for more than about twenty, lest one wild residual among them decide the fit.
  constexpr double kLeastLogSd = -1.5;
  constexpr double kMostLogSd = 2.3;
  if (!profile) return Vector::Ones(data.rows());
  return (2 * profile->values(data).array().max(kLeastLogSd).min(kMostLogSd)).exp();
}

}  // namespace causalgp
