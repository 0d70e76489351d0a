// The map from a caller's units and labels to the model's, so that results depend on neither.
#pragma once

#include <vector>

#include "causalgp/covariance.hpp"

namespace causalgp {

// Throws unless the sizes agree, the values are finite and the treatment is 0 or 1.
void check_rows(const Table& x, const VectorView& treatment, const VectorView& y);

// The model's columns are the kept ones, standardised, and then the propensity score. Its arm 0 is the
// larger.
struct Preparation {
  bool binary = false;
  bool swapped = false;  // The caller's treated are arm 0.
  Vector centre;
  Vector scale;
  Vector lowest;  // Standardised.
  Vector highest;
  Vector log_odds;  // The propensity's coefficients, with the intercept last.
  Pair support;     // The log odds between which both arms are present.
  std::vector<Index> kept;
  Pair outcome_centre;  // For a binary outcome, on the probit scale.
  double outcome_scale = 1;

  // Learns the units from all the rows, and the propensity from those in `sample`.
  static Preparation learn(const Table& x, const VectorView& treatment, const VectorView& y,
                           const std::vector<Index>& sample);

  // Throws unless x is finite and has the fitted columns.
  void check(const Table& x) const;

  Matrix covariates(const Table& x) const;
  Vector outside_overlap(const Table& x) const;

  // The given rows, sorted by arm. A binary outcome stays 0 or 1.
  Observations observations(const Table& x, const VectorView& treatment, const VectorView& y,
                            std::vector<Index> rows) const;

 private:
  Matrix standardised(const Table& x) const;
};

}  // namespace causalgp
