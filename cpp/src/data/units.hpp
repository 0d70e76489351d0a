// The map from a caller's columns to the model's, so that results depend on neither their units, their signs
// nor their order.
#pragma once

#include <vector>

#include "causalgp/types.hpp"

namespace causalgp {

// Model column c is (x[order[c]] − centre[c]) / scale[c]. A table with no columns gets one of zeros.
struct Units {
  std::vector<Index> order;
  Vector centre;
  Vector scale;
  Vector lowest;  // Standardised.
  Vector highest;

  // Turns each column to rise with `guide`, and puts the most correlated first. A constant guide leaves
  // signs and order alone.
  static Units learn(const Table& x, const Vector& guide);

  Index columns() const { return std::max<Index>(centre.size(), 1); }

  // Throws unless x is finite and has the fitted columns.
  void check(const Table& x) const;

  // With `spare` further columns, which are left unset.
  Matrix standardised(const Table& x, Index spare = 0) const;

  // 1 for each standardised row that lies well outside a column's range.
  Vector remote(const MatrixView& z) const;
};

}  // namespace causalgp
