// Finds the one projection of the covariates of which each arm is most nearly a curve.
#pragma once

#include "prior/draft.hpp"

namespace causalgp {

struct IndexFit {
  std::vector<Index> columns;  // The one of greatest weight first.
  Vector direction;            // It gives the projection an SD of 1.
  double length;
  Matrix coefficients;  // Of kernels/index_curves.hpp, for each arm.
  Vector amplitudes;    // Of each arm's bends.
};

IndexFit fit_index(const Data& data, const Likelihood& likelihood, const Draft& draft,
                   const std::vector<Index>& columns);

}  // namespace causalgp
