// The base of kernels that are the inner product of their embeddings.
#pragma once

#include <vector>

#include "causalgp/kernel.hpp"
#include "linalg/dense.hpp"

namespace causalgp {

// Feature f is proportional to exp(θ[groups_[f]]).
class FeatureKernel : public Kernel {
 public:
  using Kernel::Kernel;

  ParameterKind kind(Index /*parameter*/) const override { return ParameterKind::kLogWeight; }
  const Index* feature_groups() const override { return groups_.data(); }

  void evaluate(const MatrixView& a, const MatrixView& b, Tile& tile) const override {
    tile.value.resize(a.rows(), b.rows());
    serial::multiply(1, a, Op::kPlain, b, Op::kTransposed, 0, tile.value);
  }

  Vector diagonal(const MatrixView& a) const override { return a.rowwise().squaredNorm(); }

  Matrix multiply(const MatrixView& a, const MatrixView& b, const MatrixView& weights) const override {
    Matrix result(a.rows(), weights.cols());
    serial::multiply(1, a, Op::kPlain, coefficients(b, weights), Op::kPlain, 0, result);
    return result;
  }

  void add_gradient(const MatrixView& a, const MatrixView& b, const Tile& /*tile*/, double scale,
                    const MatrixView& weights, VectorSpan gradient) const override {
    thread_local Matrix pulled;
    pulled.resize(a.rows(), a.cols());
    serial::multiply(2 * scale, weights, Op::kPlain, b, Op::kPlain, 0, pulled);
    for (Index f = 0; f < a.cols(); ++f) gradient[groups_[f]] += a.col(f).dot(pulled.col(f));
  }

  Matrix tangent(const MatrixView& a, const MatrixView& b, const VectorView& weights) const override {
    const Matrix fitted = coefficients(b, weights);
    Matrix result = Matrix::Zero(a.rows(), groups_.back() + 1);
    for (Index f = 0; f < a.cols(); ++f) result.col(groups_[f]) += 2 * fitted(f, 0) * a.col(f);
    return result;
  }

 protected:
  void require_valid(bool valid) const {
    if (!valid) throw InputError("the settings of kernel '" + name() + "' are malformed");
  }

  std::vector<Index> groups_;

 private:
  static Matrix coefficients(const MatrixView& b, const MatrixView& weights) {
    Matrix result(b.cols(), weights.cols());
    serial::multiply(1, b, Op::kTransposed, weights, Op::kPlain, 0, result);
    return result;
  }
};

}  // namespace causalgp
