// Kernels that are the inner product of a finite set of features.
#pragma once

#include <cmath>
#include <vector>

#include "causalgp/kernel.hpp"
#include "kernels/term.hpp"

namespace causalgp {

// Σ_c exp(2θ_c) k_c(x_c, x′_c), where k_c has a line and a few smooth waves of falling size.
std::shared_ptr<const Kernel> make_additive_kernel(const std::string& name, Matrix settings);

// Settings for the standardised columns x, with at most `waves` waves a column and a prior that puts the
// sum's standard deviation near `amplitude`. The larger `tail`, the more evidence a column needs to exceed
// its share.
Matrix additive_settings(const MatrixView& x, Index waves, double amplitude, double tail);

// A column's features are its line and then this many waves.
Index additive_waves(const Kernel& additive, Index column);

// Whether both are additive kernels that differ only in their priors.
bool have_same_features(const Kernel& a, const Kernel& b);

// Σ_j scale_j² term_j(x) term_j(x′), without parameters.
std::shared_ptr<const Kernel> make_terms_kernel(const std::string& name, Matrix settings);

// Under the name "bounded_terms", a term's values are kept between its bounds before they are scaled.
struct ScaledTerm {
  Term term;
  double scale = 1;
  double lowest = -HUGE_VAL;
  double highest = HUGE_VAL;
};

Matrix terms_settings(const std::vector<ScaledTerm>& terms);

}  // namespace causalgp
