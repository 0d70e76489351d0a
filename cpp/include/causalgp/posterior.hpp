// The Gaussian posterior of the two potential outcomes (f₀, f₁).
#pragma once

#include "causalgp/covariance.hpp"

namespace causalgp {

// Immutable, and safe to share between threads.
class Posterior {
 public:
  virtual ~Posterior() = default;

  // m x 2. This and `variance` run on the calling thread, in memory proportional to m: call them in chunks.
  virtual Matrix mean(const MatrixView& x) const = 0;

  // The variance of directionᵀ(f₀, f₁) at each row; (−1, 1) gives the effect's.
  virtual Vector variance(const MatrixView& x, const Pair& direction) const = 0;

  // The k x k covariance of the sums Σ_i control(i, j) f₀(x_i) + treated(i, j) f₁(x_i), for m x k weights.
  virtual Matrix covariance(const MatrixView& x, const MatrixView& control,
                            const MatrixView& treated) const = 0;
};

class ExactPosterior final : public Posterior {
 public:
  // `scale` multiplies the prior and the noise. If `theta_precision` is not empty, the uncertainty about θ
  // is carried to the outcomes to first order, as G theta_precision⁻¹ Gᵀ with G = ∂mean/∂θ.
  ExactPosterior(Covariance prior, Vector theta, Observations data, double scale = 1,
                 Matrix theta_precision = {});

  Matrix mean(const MatrixView& x) const override;
  Vector variance(const MatrixView& x, const Pair& direction) const override;
  Matrix covariance(const MatrixView& x, const MatrixView& control, const MatrixView& treated) const override;

  // The mean of each row's own latent outcome.
  Vector fitted() const;

  // Each row's outcome less its leave-one-out prediction, and the variance of that, as two columns.
  Matrix leave_one_out() const;

  // What had to be added to the diagonal of Σ to factor it; usually 0.
  double jitter() const { return jitter_; }

  const Covariance& prior() const { return prior_; }
  const Vector& theta() const { return theta_; }
  const Observations& data() const { return data_; }
  double scale() const { return scale_; }
  const Matrix& theta_precision() const { return theta_precision_; }

 private:
  // Turns tangents at fixed α (p x k) and whitened cross-covariances (n x k) into theta_factor⁻¹ Gᵀ.
  Matrix whitened_sensitivity(Matrix tangent, const Matrix& whitened_cross) const;

  Covariance prior_;
  Vector theta_;
  Observations data_;
  double scale_;
  Matrix theta_precision_;
  double jitter_ = 0;
  Embedding embedding_;
  Matrix factor_;  // L, with Σ = LLᵀ.
  Vector alpha_;
  Matrix theta_factor_;
  Matrix whitened_tangent_;  // L⁻¹ (∂Σ/∂θ_j) α
};

}  // namespace causalgp
