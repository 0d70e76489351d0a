// A regression on a few terms, each acting along one direction in the space of the arms.
#pragma once

#include <vector>

#include "data/data.hpp"
#include "kernels/term.hpp"

namespace causalgp {

// Direction 0 is shared by all the arms, and direction 1 + a is arm a's own.
inline constexpr Index kShared = 0;
inline Index own_direction(Index arm) { return 1 + arm; }

// Those, as columns; with several arms, then one that all but the first share.
inline Matrix plain_directions(Index arms) {
  if (arms == 1) return Matrix::Ones(1, 1);
  Matrix directions = Matrix::Ones(arms, arms > 2 ? arms + 2 : arms + 1);
  directions.middleCols(1, arms).setIdentity();
  if (arms > 2) directions(0, arms + 1) = 0;
  return directions;
}

struct Regressor {
  Term term;
  Index direction = kShared;
  double coefficient = 0;
  double cost = 0;  // The nats that a search asked of it.

  bool is_same(const Regressor& other) const { return direction == other.direction && term == other.term; }
};

struct Regression {
  Matrix directions;
  Matrix baseline;  // arms x periods: what is added in each period.
  std::vector<Regressor> regressors;

  // Without the baseline.
  Vector values(const MatrixView& x, Index arm) const {
    Vector sum = Vector::Zero(x.rows());
    for (const Regressor& regressor : regressors) {
      const double loading = regressor.coefficient * directions(arm, regressor.direction);
      if (loading != 0) sum += loading * term_values(regressor.term, x);
    }
    return sum;
  }

  Vector values(const Data& data) const {
    Vector all(data.rows());
    for (Index arm = 0; arm < data.arms(); ++arm)
      data.of_arm(arm, all) = values(data.of_arm(arm, data.x), arm);
    return all;
  }

  // rows x periods, from `values`.
  Matrix with_baseline(const Data& data, const Vector& values) const {
    Matrix all = values.replicate(1, baseline.cols());
    for (Index arm = 0; arm < data.arms(); ++arm) data.of_arm(arm, all).rowwise() += baseline.row(arm);
    return all;
  }
};

}  // namespace causalgp
