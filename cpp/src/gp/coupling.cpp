#include <cmath>

#include "causalgp/covariance.hpp"
#include "kernels/priors.hpp"

namespace causalgp {

Coupling Coupling::free(const Pair& sd, double correlation) {
  Coupling coupling;
  coupling.initial_theta.resize(3);
  coupling.initial_theta << std::log(sd[0]), std::log(sd[1]), std::atanh(correlation);
  return coupling;
}

PairMatrix Coupling::matrix(const VectorView& theta) const {
  if (theta.size() == 0) return pattern;
  if (theta.size() == 1) return std::exp(2 * theta[0]) * pattern;
  const double shared = std::tanh(theta[2]) * std::exp(theta[0] + theta[1]);
  return PairMatrix{{std::exp(2 * theta[0]), shared}, {shared, std::exp(2 * theta[1])}};
}

PairMatrix Coupling::derivative(const VectorView& theta, Index parameter) const {
  const PairMatrix a = matrix(theta);
  if (theta.size() == 1) return 2 * a;
  if (parameter == 0) return PairMatrix{{2 * a(0, 0), a(0, 1)}, {a(0, 1), 0}};
  if (parameter == 1) return PairMatrix{{0, a(0, 1)}, {a(0, 1), 2 * a(1, 1)}};
  const double slope = std::exp(theta[0] + theta[1]) / std::pow(std::cosh(theta[2]), 2);
  return PairMatrix{{0, slope}, {slope, 0}};
}

// No amplitude reaches 0 and no correlation reaches 1, either of which would claim certainty about the
// effect. The arms' amplitudes are drawn to their initial ratio, but can escape it.
Penalty Coupling::penalty(const VectorView& theta) const {
  const Vector relative = theta - initial_theta;
  Penalty penalty(theta.size());
  for (Index i = 0; i < std::min<Index>(theta.size(), 2); ++i)
    add_power_tails(penalty, i, relative[i], 0.3, 0.5);
  if (theta.size() < 3) return penalty;
  add_normal(penalty, 2, relative[2], 1.5);
  Penalty ratio(1);
  add_student(ratio, 0, relative[1] - relative[0], 0.2, 1);
  penalty.value += ratio.value;
  penalty.gradient.head(2) += ratio.gradient[0] * Pair(-1, 1);
  penalty.curvature.head(2).array() += std::min(ratio.curvature[0], 1.0);
  return penalty;
}

}  // namespace causalgp
