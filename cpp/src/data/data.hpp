// Rows in the model's units. Nothing changes them: a step that needs other rows makes its own.
#pragma once

#include <vector>

#include "causalgp/types.hpp"

namespace causalgp {

// Sorted by arm, and within an arm in an order that is as good as random. A row has a cell for each period of
// follow-up; an outcome that is not censored has one.
struct Data {
  Matrix x;                    // The standardised covariates, and then the score's columns.
  Matrix y;                    // rows x periods
  Matrix exposure;             // rows x periods: a cell's expected y is this times its mean.
  Vector offset;               // What the latent values are measured from.
  Vector weight;               // The power of each row's likelihood.
  Vector noise;                // Each row's dispersion, as a multiple of its arm's.
  std::vector<Index> cluster;  // Empty if the rows are independent.
  std::vector<Index> ends;     // Of each arm's rows.

  Index rows() const { return y.rows(); }
  Index periods() const { return y.cols(); }
  Index arms() const { return static_cast<Index>(ends.size()); }
  Index start(Index arm) const { return arm == 0 ? 0 : ends[arm - 1]; }
  Index count(Index arm) const { return ends[arm] - start(arm); }

  // An arm's rows of a matrix or vector that has one for each of these.
  template <typename Rows>
  auto of_arm(Index arm, Rows& values) const {
    return values.middleRows(start(arm), count(arm));
  }

  // Each row's arm's value.
  Vector by_row(const VectorView& by_arm) const;

  // The given rows, which must be in ascending order.
  Data take(const std::vector<Index>& chosen) const;

  // At most `limit` rows, shared between the arms by `pilot_sizes`.
  std::vector<Index> sample_rows(Index limit) const;
  Data sample(Index limit) const { return rows() <= limit ? *this : take(sample_rows(limit)); }

  // Independent rows of one period, with no offset and unit weights.
  static Data plain(Matrix x, const Vector& y, std::vector<Index> ends);
};

}  // namespace causalgp
