// A regression on a few terms, each acting in one arm or in both.
#pragma once

#include <vector>

#include "causalgp/covariance.hpp"
#include "kernels/term.hpp"

namespace causalgp {

enum class Arms { kControl, kTreated, kBoth };

inline bool acts_in(Arms arms, int arm) { return arms == Arms::kBoth || static_cast<int>(arms) == arm; }

struct Regressor {
  Term term;
  Arms arms = Arms::kBoth;
  double coefficient = 0;
  double cost = 0;  // The nats that a search asked of it.
};

using Regression = std::vector<Regressor>;

// A regressor's values, without its coefficient, at rows whose first `controls` are controls.
inline Vector regressor_values(const Regressor& regressor, const MatrixView& x, Index controls) {
  Vector values = term_values(regressor.term, x);
  if (!acts_in(regressor.arms, 0)) values.head(controls).setZero();
  if (!acts_in(regressor.arms, 1)) values.tail(x.rows() - controls).setZero();
  return values;
}

inline Vector fitted_values(const Regression& regression, const MatrixView& x, Index controls) {
  Vector sum = Vector::Zero(x.rows());
  for (const Regressor& regressor : regression) {
    sum += regressor.coefficient * regressor_values(regressor, x, controls);
  }
  return sum;
}

}  // namespace causalgp
