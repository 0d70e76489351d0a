// The posterior of a basis's weights, from statistics that add across rows.
#pragma once

#include <array>
#include <memory>

#include "causalgp/posterior.hpp"
#include "model/basis.hpp"

namespace causalgp {

// The weights of arm 0's features, then arm 1's.
struct WeightBelief {
  Matrix mean;        // p x 2
  Matrix covariance;  // 2p x 2p
  Vector log_scales;  // What the rows made of the prior's scales: see weight_fit.cpp.
  Pair noise;
  Matrix couplings;  // Each component's, as they stand after that, in a column of four.
};

class ApproximatePosterior final : public Posterior {
 public:
  ApproximatePosterior(std::shared_ptr<const Basis> basis, WeightBelief belief);

  Matrix mean(const MatrixView& x) const override;

  // Includes the prior variance that the inducing points leave out.
  Vector variance(const MatrixView& x, const Pair& direction) const override;
  Matrix covariance(const MatrixView& x, const MatrixView& control, const MatrixView& treated) const override;

  // The mean of each row's own outcome, and on request its variance in a second column.
  Matrix at_observed(const Observations& data, bool with_variance) const;

  const std::shared_ptr<const Basis>& basis() const { return basis_; }
  const WeightBelief& belief() const { return belief_; }

 private:
  Matrix features(const MatrixView& x) const;

  std::shared_ptr<const Basis> basis_;
  WeightBelief belief_;

  // For arm 0, arm 1 and their difference, a lower triangle T with φᵀTφ the variance.
  std::array<Matrix, 3> forms_;
};

}  // namespace causalgp
