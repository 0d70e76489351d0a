// The prior of the two potential outcomes: K(x, x′) = Σ_q A_q k_q(x, x′), with a noise level per arm.
#pragma once

#include <memory>
#include <vector>

#include "causalgp/kernel.hpp"

namespace causalgp {

// Rows sorted by arm, controls first.
struct Observations {
  Matrix x;
  Vector y;
  Vector noise;  // Each row's noise variance, as a multiple of its arm's.
  Index controls = 0;

  Index rows() const { return y.size(); }
  Index start(int arm) const { return arm == 0 ? 0 : controls; }
  Index count(int arm) const { return arm == 0 ? controls : rows() - controls; }

  // Throws unless the shapes agree and the values are finite.
  void check() const;

  // The given rows, which must be in ascending order.
  Observations take(const std::vector<Index>& chosen) const;
};

// A 2 x 2 positive semi-definite matrix A. The size of `initial_theta` gives its form:
// 0, `pattern` itself; 1, exp(2θ) pattern; 3, θ = (log s₀, log s₁, atanh ρ) and A = [s₀², ρs₀s₁; ρs₀s₁, s₁²].
// Priors are centred on the initial values.
struct Coupling {
  PairMatrix pattern = PairMatrix::Identity();
  Vector initial_theta;

  static Coupling free(const Pair& sd, double correlation);

  PairMatrix matrix(const VectorView& theta) const;
  PairMatrix derivative(const VectorView& theta, Index parameter) const;
  Penalty penalty(const VectorView& theta) const;
};

struct Component {
  Coupling coupling;
  std::shared_ptr<const Kernel> kernel;
};

// Each component's embedding of the same rows.
using Embedding = std::vector<Matrix>;

// θ holds, for each component, its coupling's parameters and then its kernel's; and last the log noise SD of
// each arm. The noise variance is that SD squared plus kNoiseFloor.
class Covariance {
 public:
  static constexpr double kNoiseFloor = 1e-6;

  // With an empty `initial_log_noise`, the noise variance of both arms is fixed at 1.
  Covariance(std::vector<Component> components, Vector initial_log_noise);

  const std::vector<Component>& components() const { return components_; }
  const Vector& initial_log_noise() const { return initial_log_noise_; }
  Index size() const { return starts_.back() + initial_log_noise_.size(); }
  Vector initial_theta() const;
  std::vector<ParameterKind> kinds() const;
  Penalty penalty(const VectorView& theta) const;

  // Throws unless θ and a table with this many columns suit the covariance.
  void check(const VectorView& theta, Index columns) const;

  // Where component q's parameters lie in θ.
  struct Slice {
    Index start;
    Index size;
  };
  Slice coupling_slice(std::size_t q) const {
    return {starts_[2 * q], starts_[(2 * q) + 1] - starts_[2 * q]};
  }
  Slice kernel_slice(std::size_t q) const {
    return {starts_[(2 * q) + 1], starts_[(2 * q) + 2] - starts_[(2 * q) + 1]};
  }

  PairMatrix coupling(const VectorView& theta, std::size_t q) const;
  PairMatrix coupling_derivative(const VectorView& theta, std::size_t q, Index parameter) const;
  Pair noise(const VectorView& theta) const;
  Embedding embed(const VectorView& theta, const MatrixView& x) const;

  // Σ, the covariance of the observed outcomes: the observed rows and columns of the Tracy–Singh product.
  Matrix assemble(const VectorView& theta, const Observations& data) const;

  // With α fixed, the derivative in θ of directionᵀ Φ(x) α at the embedded rows `at`, where Φ is the
  // cross-covariance with the rows `from`, whose first `controls` are controls. One column a parameter.
  Matrix tangent(const VectorView& theta, const Embedding& at, const Pair& direction, const Embedding& from,
                 Index controls, const VectorView& alpha) const;

  // The columns (∂Σ/∂θ_j) α.
  Matrix observed_tangent(const VectorView& theta, const Observations& data, const Embedding& embedding,
                          const VectorView& alpha) const;

 private:
  std::vector<Component> components_;
  Vector initial_log_noise_;
  std::vector<Index> starts_;
};

}  // namespace causalgp
