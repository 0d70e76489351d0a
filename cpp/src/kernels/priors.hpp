// Negative log priors of single parameters. Each adds to entry i of a Penalty.
#pragma once

#include <cmath>

#include "causalgp/kernel.hpp"

namespace causalgp {

// For θ = log s, a density of θ that rises as s^shape and falls as exp(−rate s).
inline void add_gamma(Penalty& penalty, Index i, double theta, double shape, double rate) {
  const double decay = rate * std::exp(theta);
  penalty.value += decay - (shape * theta);
  penalty.gradient[i] += decay - shape;
  penalty.curvature[i] += decay;
}

// For θ = log s, a density of θ that rises as s^shape up to about s = 1, and then falls as s^−tail.
inline void add_power_tails(Penalty& penalty, Index i, double theta, double shape, double tail) {
  const double share = 1 / (1 + std::exp(-2 * theta));
  penalty.value += ((shape + tail) / 2 * std::log1p(std::exp(2 * theta))) - (shape * theta);
  penalty.gradient[i] += ((shape + tail) * share) - shape;
  penalty.curvature[i] += 2 * (shape + tail) * share * (1 - share);
}

inline void add_normal(Penalty& penalty, Index i, double deviation, double sd) {
  penalty.value += deviation * deviation / (2 * sd * sd);
  penalty.gradient[i] += deviation / (sd * sd);
  penalty.curvature[i] += 1 / (sd * sd);
}

// A density that is flat within `width` of 0 and falls as |deviation|^−power beyond.
inline void add_student(Penalty& penalty, Index i, double deviation, double width, double power) {
  const double spread = (width * width) + (deviation * deviation);
  penalty.value += power / 2 * std::log(spread / (width * width));
  penalty.gradient[i] += power * deviation / spread;
  penalty.curvature[i] += power / spread;
}

}  // namespace causalgp
