// The standard normal distribution.
#pragma once

#include <algorithm>
#include <cmath>

namespace causalgp {

inline double normal_pdf(double z) { return 0.3989422804014327 * std::exp(-z * z / 2); }
inline double normal_cdf(double z) { return std::erfc(-0.7071067811865476 * z) / 2; }

// For 1e-300 < p < 1. Newton's method on the log of the lower tail, which is concave, rises to the root.
inline double normal_quantile(double p) {
  const double tail = std::min(p, 1 - p);
  double z = -std::sqrt(-2 * std::log(tail));
  for (int step = 0; step < 8; ++step) z -= std::log(normal_cdf(z) / tail) * normal_cdf(z) / normal_pdf(z);
  return p < 0.5 ? z : -z;
}

}  // namespace causalgp
