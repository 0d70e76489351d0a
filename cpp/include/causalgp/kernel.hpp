// Scalar kernels k(x, x′; θ), the parts from which a covariance is built.
#pragma once

#include <memory>
#include <string>

#include "causalgp/types.hpp"

namespace causalgp {

// What an unconstrained parameter means, for update rules that treat kinds differently.
enum class ParameterKind {
  kLogInverseLength,
  kLogAmplitude,
  kCorrelation,
  kLogNoise,
  kDirection,
  kLogWeight
};

// A negative log prior at one θ, up to a constant, with a positive stand-in for its Hessian's diagonal.
struct Penalty {
  explicit Penalty(Index size) : gradient(Vector::Zero(size)), curvature(Vector::Zero(size)) {}
  double value = 0;
  Vector gradient;
  Vector curvature;
};

// A kernel's values between two sets of rows, with what it keeps for the gradient.
struct Tile {
  Matrix value;
  Matrix slope;
};

// An immutable kernel. `embed` does all the work that depends on θ, once per row; `a` and `b` below are
// rows of embeddings. Every method runs on the calling thread.
class Kernel {
 public:
  Kernel(std::string name, Matrix settings) : name_(std::move(name)), settings_(std::move(settings)) {}
  virtual ~Kernel() = default;

  // Together these define the kernel: see make_kernel.
  const std::string& name() const { return name_; }
  const Matrix& settings() const { return settings_; }

  virtual Index columns_needed() const = 0;
  virtual Vector initial_theta() const = 0;
  virtual ParameterKind kind(Index parameter) const = 0;
  virtual Penalty penalty(const VectorView& theta) const = 0;

  // One row for each row of x.
  virtual Matrix embed(const VectorView& theta, const MatrixView& x) const = 0;

  // For a kernel that is the inner product of its embeddings, the parameter that scales each feature
  // (−1 for none). Null for the others.
  virtual const Index* feature_groups() const { return nullptr; }

  // tile.value = K(a, b).
  virtual void evaluate(const MatrixView& a, const MatrixView& b, Tile& tile) const = 0;

  // k(a_i, a_i).
  virtual Vector diagonal(const MatrixView& a) const = 0;

  // K(a, b) · weights, in memory that does not grow with the product of the sizes.
  virtual Matrix multiply(const MatrixView& a, const MatrixView& b, const MatrixView& weights) const = 0;

  // Reverse mode: gradient += scale Σ_ij weights_ij ∂k_ij/∂θ, given the tile from `evaluate`.
  virtual void add_gradient(const MatrixView& a, const MatrixView& b, const Tile& tile, double scale,
                            const MatrixView& weights, VectorSpan gradient) const = 0;

  // Forward mode: ∂(K(a, b) · weights)/∂θ, with a row for each of a and a column for each parameter.
  virtual Matrix tangent(const MatrixView& a, const MatrixView& b, const VectorView& weights) const = 0;

 private:
  std::string name_;
  Matrix settings_;
};

// "rbf", "matern32", "matern52": a profile of r² = Σ_c exp(2θ_c)(x_c − x′_c)². Settings: the initial θ (d x
// 1). "index": the RBF profile of r = exp(θ_0)|βᵀ(x − x′)|/‖β‖, β = θ_1..d. Settings: the initial θ (d + 1 x
// 1). "additive", "terms": inner products of features; cpp/src/kernels/features.hpp makes their settings.
std::shared_ptr<const Kernel> make_kernel(const std::string& name, Matrix settings);

}  // namespace causalgp
