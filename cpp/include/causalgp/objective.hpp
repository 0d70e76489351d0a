// What hyperparameters are tuned on: the evidence, the risk J, or a blend.
#pragma once

#include <memory>
#include <vector>

#include "causalgp/covariance.hpp"

namespace causalgp {

// The weights of three terms. Over n rows, with r the leave-one-out residuals, v the posterior variances of
// the unobserved outcomes and s² = yᵀΣ⁻¹y/n, the risk is J = mean(r²) + s² mean(v).
struct Criterion {
  double evidence = 1;  // −log p(y | θ)
  double risk = 0;      // (n/2) log J
  double prior = 1;     // −log p(θ)
};

struct Evaluation {
  double value = 0;  // Infinite, with a zero gradient, where Σ is not numerically positive definite.
  Vector gradient;
  double scale = 1;  // s²

  // Each row's outcome less its leave-one-out prediction, and the variance of that; block after block.
  Vector residual;
  Vector residual_variance;

  // On request: UᵀΣ⁻¹U for the columns U_j = (∂Σ/∂θ_j)Σ⁻¹y, twice the average information about θ.
  Matrix information;
};

// The criterion summed over independent blocks of rows. It keeps its workspaces between calls, so one
// object serves one thread at a time.
class Objective {
 public:
  // Refuses blocks too large for the machine's memory, before allocating.
  Objective(Covariance covariance, std::vector<Observations> blocks, Criterion criterion);
  Objective(Objective&&) noexcept;
  Objective& operator=(Objective&&) noexcept;
  ~Objective();

  const Covariance& covariance() const { return covariance_; }
  const Criterion& criterion() const { return criterion_; }
  Index rows() const;

  // The outcomes and noise multiples may be changed between calls; the shapes may not.
  std::vector<Observations>& blocks() { return blocks_; }

  Evaluation operator()(const VectorView& theta, bool with_information = false);

 private:
  class Workspaces;

  Covariance covariance_;
  std::vector<Observations> blocks_;
  Criterion criterion_;
  std::unique_ptr<Workspaces> workspaces_;
};

}  // namespace causalgp
