// A regression in which single weights can be switched on, off or to another prior variance cheaply.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "causalgp/types.hpp"
#include "kernels/vector_loops.hpp"

namespace causalgp {

// The sweep operator, on [precision, score; scoreᵀ, ·]. Among the weights that are on it holds minus their
// covariance, with their means in the last row; among the rest, what those leave of the precision and score.
class Switches {
 public:
  // What the rows say of one weight, given the others.
  struct Evidence {
    double precision;
    double score;

    // Against the weight's being off.
    double log_odds(double variance) const {
      const double spread = 1 + (variance * std::max(precision, 0.0));
      return ((variance * score * score / spread) - std::log(spread)) / 2;
    }
  };

  // Only the lower triangle is read. All the weights start off.
  explicit Switches(Matrix tableau)
      : tableau_(std::move(tableau)), last_(tableau_.rows() - 1), variances_(Vector::Zero(last_)) {}

  Evidence evidence(Index j) const {
    if (variances_[j] == 0) return {tableau_(j, j), tableau_(last_, j)};
    return {(-1 / tableau_(j, j)) - (1 / variances_[j]), -tableau_(last_, j) / tableau_(j, j)};
  }

  // Of weight j, which is off, if weight `dropped` were off too.
  Evidence evidence_without(Index j, Index dropped) const {
    const double shared = tableau_(std::max(j, dropped), std::min(j, dropped));
    const double ratio = shared / tableau_(dropped, dropped);
    return {tableau_(j, j) - (ratio * shared), tableau_(last_, j) - (ratio * tableau_(last_, dropped))};
  }

  // A variance of 0 switches it off.
  void set(Index j, double variance) {
    const double old = std::exchange(variances_[j], variance);
    if (variance == old) return;
    column_.resize(last_ + 1);
    column_ << tableau_.row(j).head(j).transpose(), tableau_.col(j).tail(last_ + 1 - j);
    if (old > 0 && variance > 0) {
      const double change = (1 / variance) - (1 / old);
      add_outer(change / (1 - (change * column_[j])));
      return;
    }
    const double pivot = old == 0 ? std::max(column_[j], 0.0) + (1 / variance) : column_[j];
    add_outer(-1 / pivot);
    column_ /= std::abs(pivot);
    column_[j] = (-1 / pivot) - (old == 0 ? 0 : 1 / old);
    tableau_.row(j).head(j) = column_.head(j).transpose();
    tableau_.col(j).tail(last_ + 1 - j) = column_.tail(last_ + 1 - j);
  }

 private:
  void add_outer(double factor) { add_lower_outer(factor, column_.data(), column_.size(), tableau_.data()); }

  Matrix tableau_;
  Index last_;
  Vector variances_;
  Vector column_;
};

}  // namespace causalgp
