// Kernels that are the inner product of a finite set of features.
#pragma once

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

// Whether both are additive kernels that differ only in their priors.
bool have_same_features(const Kernel& a, const Kernel& b);

// Σ_j scale_j² term_j(x) term_j(x′), without parameters.
std::shared_ptr<const Kernel> make_terms_kernel(const std::string& name, Matrix settings);

// A term's scale, and another that a sampler may switch to, with the prior log odds of that one.
struct TermPrior {
  double scale = 1;
  double alternative = 1;
  double log_odds = -1000;
};

Matrix terms_settings(const std::vector<Term>& terms, const std::vector<TermPrior>& priors);
TermPrior term_prior(const Kernel& terms, Index term);

}  // namespace causalgp
