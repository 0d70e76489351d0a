#include "kernels/radial.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/priors.hpp"
#include "linalg/dense.hpp"

namespace causalgp {
namespace {

// An embedding starts with `dimension` coordinates z and ends with ‖z‖²/2.
class RadialKernel : public Kernel {
 public:
  RadialKernel(const std::string& name, Matrix settings, Profile profile, Index dimension)
      : Kernel(name, std::move(settings)), profile_(profile), dimension_(dimension) {
    if (this->settings().cols() != 1 || this->settings().rows() == 0) {
      throw InputError("the settings of kernel '" + name + "' must be one column, the initial theta");
    }
  }

  Vector initial_theta() const override { return settings(); }

  void evaluate(const MatrixView& a, const MatrixView& b, Tile& tile) const override {
    tile.value.resize(a.rows(), b.rows());
    if (profile_ != Profile::kRbf) tile.slope.resize(a.rows(), b.rows());
    serial::multiply(1, a.leftCols(dimension_), Op::kPlain, b.leftCols(dimension_), Op::kTransposed, 0,
                     tile.value);
    apply_profile(profile_, a.rightCols(1).data(), a.rows(), b.rightCols(1).data(), b.rows(),
                  tile.value.data(), tile.slope.data());
  }

  Vector diagonal(const MatrixView& a) const override { return Vector::Ones(a.rows()); }

  Matrix multiply(const MatrixView& a, const MatrixView& b, const MatrixView& weights) const override {
    return apply(a, b, weights, false);
  }

 protected:
  const Matrix& slope_of(const Tile& tile) const {
    return profile_ == Profile::kRbf ? tile.value : tile.slope;
  }

  // K(a, b) · weights, or the same with the slopes for K.
  Matrix apply(const MatrixView& a, const MatrixView& b, const MatrixView& weights, bool slopes) const {
    constexpr Index kSide = 128;
    thread_local Tile tile;
    Matrix result = Matrix::Zero(a.rows(), weights.cols());
    for (Index i = 0; i < a.rows(); i += kSide) {
      const Index rows = std::min(kSide, a.rows() - i);
      const Index width = kSide * (kSide / rows);
      for (Index j = 0; j < b.rows(); j += width) {
        const Index columns = std::min(width, b.rows() - j);
        evaluate(a.middleRows(i, rows), b.middleRows(j, columns), tile);
        serial::multiply(1, slopes ? slope_of(tile) : tile.value, Op::kPlain, weights.middleRows(j, columns),
                         Op::kPlain, 1, result.middleRows(i, rows));
      }
    }
    return result;
  }

  // W = weights ∘ slopes, by its row sums, its column sums and W z_b.
  struct Contraction {
    Vector row_sums;
    Vector column_sums;
    Matrix pulled;
    const Matrix& weighted;
  };

  Contraction contract(const MatrixView& b, const Tile& tile, const MatrixView& weights) const {
    thread_local Matrix weighted;
    weighted.resize(weights.rows(), weights.cols());
    Contraction result{Vector::Zero(weights.rows()), Vector(weights.cols()),
                       Matrix(weights.rows(), dimension_), weighted};
    for (Index j = 0; j < weights.cols(); ++j) {
      weighted.col(j) = weights.col(j).cwiseProduct(slope_of(tile).col(j));
      result.row_sums += weighted.col(j);
      result.column_sums[j] = weighted.col(j).sum();
    }
    serial::multiply(1, weighted, Op::kPlain, b.leftCols(dimension_), Op::kPlain, 0, result.pulled);
    return result;
  }

 private:
  Profile profile_;
  Index dimension_;
};

// z_c = exp(θ_c) x_c, so ∂k/∂θ_c = −slope (z_c − z′_c)².
class ArdKernel final : public RadialKernel {
 public:
  ArdKernel(const std::string& name, Profile profile, const Matrix& settings)
      : RadialKernel(name, settings, profile, settings.rows()) {}

  Index columns_needed() const override { return settings().rows(); }
  ParameterKind kind(Index /*parameter*/) const override { return ParameterKind::kLogInverseLength; }

  // Close to an exponential prior on inverse lengths, which switches irrelevant columns off.
  Penalty penalty(const VectorView& theta) const override {
    Penalty penalty(theta.size());
    for (Index c = 0; c < theta.size(); ++c) add_gamma(penalty, c, theta[c], 0.05, 5);
    return penalty;
  }

  Matrix embed(const VectorView& theta, const MatrixView& x) const override {
    const Index d = theta.size();
    Matrix z = Matrix::Zero(x.rows(), d + 1);
    for (Index c = 0; c < d; ++c) {
      z.col(c) = std::exp(theta[c]) * x.col(c);
      z.col(d) += z.col(c).cwiseAbs2() / 2;
    }
    return z;
  }

  void add_gradient(const MatrixView& a, const MatrixView& b, const Tile& tile, double scale,
                    const MatrixView& weights, VectorSpan gradient) const override {
    const Contraction w = contract(b, tile, weights);
    for (Index c = 0; c < gradient.size(); ++c) {
      gradient[c] -= scale * (a.col(c).dot(w.row_sums.cwiseProduct(a.col(c)) - 2 * w.pulled.col(c)) +
                              w.column_sums.dot(b.col(c).cwiseAbs2()));
    }
  }

  Matrix tangent(const MatrixView& a, const MatrixView& b, const VectorView& weights) const override {
    const Index d = columns_needed();
    Matrix powers(b.rows(), (2 * d) + 1);
    powers.leftCols(d) = weights.asDiagonal() * b.leftCols(d);
    powers.middleCols(d, d) = powers.leftCols(d).cwiseProduct(b.leftCols(d));
    powers.col(2 * d) = weights;
    const Matrix sums = apply(a, b, powers, true);
    Matrix result(a.rows(), d);
    for (Index c = 0; c < d; ++c) {
      const auto z = a.col(c).array();
      result.col(c) = z * (2 * sums.col(c).array() - z * sums.col(2 * d).array()) - sums.col(d + c).array();
    }
    return result;
  }
};

// One coordinate z = exp(θ_0) βᵀx/‖β‖. The embedding goes on with ∂z/∂β; as ∂z/∂θ_0 = z, its first columns
// are J = ∂z/∂θ, and ∂k/∂θ = −slope (z − z′)(J − J′).
class IndexKernel final : public RadialKernel {
 public:
  IndexKernel(const std::string& name, Matrix settings)
      : RadialKernel(name, std::move(settings), Profile::kRbf, 1) {}

  Index columns_needed() const override { return settings().rows() - 1; }
  ParameterKind kind(Index parameter) const override {
    return parameter == 0 ? ParameterKind::kLogInverseLength : ParameterKind::kDirection;
  }

  // Heavy tails on the unit direction's entries: most are near 0, and the rest are hardly shrunk.
  Penalty penalty(const VectorView& theta) const override {
    const Index d = columns_needed();
    const double norm = theta.tail(d).norm();
    const Vector unit = theta.tail(d) / norm;
    const double width = 0.1 / std::sqrt(static_cast<double>(d));
    Penalty penalty(d + 1);
    add_gamma(penalty, 0, theta[0], 1, 6);
    for (Index c = 0; c < d; ++c) add_student(penalty, c + 1, unit[c], width, 1.5);
    penalty.gradient.tail(d) = (penalty.gradient.tail(d) - unit.dot(penalty.gradient.tail(d)) * unit) / norm;
    penalty.curvature.tail(d) /= norm * norm;
    return penalty;
  }

  Matrix embed(const VectorView& theta, const MatrixView& x) const override {
    const Index d = columns_needed();
    const double norm = theta.tail(d).norm();
    const double scale = std::exp(theta[0]) / norm;
    Matrix z = Matrix::Zero(x.rows(), d + 2);
    for (Index c = 0; c < d; ++c) z.col(0) += scale * theta[c + 1] * x.col(c);
    for (Index c = 0; c < d; ++c) z.col(c + 1) = scale * x.col(c) - theta[c + 1] / (norm * norm) * z.col(0);
    z.col(d + 1) = z.col(0).cwiseAbs2() / 2;
    return z;
  }

  void add_gradient(const MatrixView& a, const MatrixView& b, const Tile& tile, double scale,
                    const MatrixView& weights, VectorSpan gradient) const override {
    const Contraction w = contract(b, tile, weights);
    const Vector along_a = w.row_sums.cwiseProduct(a.col(0)) - w.pulled;
    Vector along_b = w.column_sums.cwiseProduct(b.col(0));
    for (Index j = 0; j < b.rows(); ++j) along_b[j] -= w.weighted.col(j).dot(a.col(0));
    for (Index p = 0; p < gradient.size(); ++p) {
      gradient[p] -= scale * (a.col(p).dot(along_a) + b.col(p).dot(along_b));
    }
  }

  Matrix tangent(const MatrixView& a, const MatrixView& b, const VectorView& weights) const override {
    const Index size = settings().rows();
    Matrix powers(b.rows(), (2 * size) + 1);
    powers.leftCols(size) = weights.asDiagonal() * b.leftCols(size);
    powers.middleCols(size, size) = b.col(0).asDiagonal() * powers.leftCols(size);
    powers.col(2 * size) = weights;
    const Matrix sums = apply(a, b, powers, true);
    const Vector pull = sums.col(0) - a.col(0).cwiseProduct(sums.col(2 * size));
    return pull.asDiagonal() * a.leftCols(size) + a.col(0).asDiagonal() * sums.leftCols(size) -
           sums.middleCols(size, size);
  }
};

}  // namespace

std::shared_ptr<const Kernel> make_ard_kernel(const std::string& name, Profile profile,
                                              const Matrix& settings) {
  return std::make_shared<ArdKernel>(name, profile, settings);
}

std::shared_ptr<const Kernel> make_index_kernel(const std::string& name, Matrix settings) {
  return std::make_shared<IndexKernel>(name, std::move(settings));
}

}  // namespace causalgp
