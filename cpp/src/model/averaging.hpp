// An average over structures.
#pragma once

#include <memory>
#include <vector>

#include "causalgp/posterior.hpp"

namespace causalgp {

// The weights under which the structures' leave-one-out residuals, one column each, combine best.
// `optimism` holds the nats by which tuning flattered each. Rows are sorted by arm.
Vector averaging_weights(const Matrix& residuals, const Observations& data, const Vector& optimism,
                         bool binary);

// The Gaussian with a mixture's mean and covariance, so disagreement between members widens it.
class Mixture final : public Posterior {
 public:
  struct Member {
    double weight;
    std::shared_ptr<const Posterior> posterior;
  };
  explicit Mixture(std::vector<Member> members = {}) : members_(std::move(members)) {}

  Matrix mean(const MatrixView& x) const override;
  Vector variance(const MatrixView& x, const Pair& direction) const override;
  Matrix covariance(const MatrixView& x, const MatrixView& control, const MatrixView& treated) const override;

  const std::vector<Member>& members() const { return members_; }

 private:
  // Weights each member's column of `means`, less their average, so that its Gram matrix is their spread.
  Matrix deviations(Matrix means) const;

  std::vector<Member> members_;
};

}  // namespace causalgp
