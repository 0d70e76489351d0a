// Risks Φ(f₀), Φ(f₁) and their difference, when (f₀, f₁) is normal.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "causalgp/types.hpp"
#include "normal.hpp"

namespace causalgp {

inline double expected_risk(double mean, double variance) {
  return normal_cdf(mean / std::sqrt(1 + variance));
}

// The slope of the regression of Φ(f) on f.
inline double expected_risk_slope(double mean, double variance) {
  return normal_pdf(mean / std::sqrt(1 + variance)) / std::sqrt(1 + variance);
}

// The least and greatest risk difference on the ellipse z standard deviations out. For a function this
// close to linear these are its quantiles, and they cannot leave [−1, 1].
inline Pair risk_difference_bounds(const Pair& mean, const Pair& variance, double difference_variance,
                                   double z) {
  constexpr int kPoints = 32;
  static const std::array<Pair, kPoints> circle = [] {
    std::array<Pair, kPoints> points;
    for (int k = 0; k < kPoints; ++k) {
      const double angle = 6.283185307179586 * k / kPoints;
      points[k] << std::cos(angle), std::sin(angle);
    }
    return points;
  }();
  // The first axis is the latent difference, so the interval holds 0 just when the latent one does.
  const double sd = std::sqrt(difference_variance) + 1e-150;
  const Pair along =
      Pair(variance[1] - variance[0] - difference_variance, variance[1] - variance[0] + difference_variance) /
      (2 * sd);
  const double across = std::sqrt(std::max(0.0, variance[0] - (along[0] * along[0])));
  Pair bounds(1, -1);
  for (const Pair& point : circle) {
    const Pair latent = mean.array() + z * (point[0] * along.array() + point[1] * across);
    const double difference = normal_cdf(latent[1]) - normal_cdf(latent[0]);
    bounds << std::min(bounds[0], difference), std::max(bounds[1], difference);
  }
  return bounds;
}

}  // namespace causalgp
