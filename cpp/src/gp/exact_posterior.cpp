#include <utility>

#include "causalgp/posterior.hpp"
#include "causalgp/runtime.hpp"
#include "gp/tiling.hpp"
#include "linalg/dense.hpp"
#include "memory.hpp"
#include "parallel.hpp"

namespace causalgp {

ExactPosterior::ExactPosterior(Covariance prior, Vector theta, Observations data, double scale,
                               Matrix theta_precision)
    : prior_(std::move(prior)),
      theta_(std::move(theta)),
      data_(std::move(data)),
      scale_(scale),
      theta_precision_(std::move(theta_precision)) {
  const Execution execution;
  require_memory(1.1, data_.rows());
  factor_ = jittered_cholesky(prior_.assemble(theta_, data_), &jitter_);
  embedding_ = prior_.embed(theta_, data_.x);
  alpha_ = data_.y;
  solve_cholesky(factor_, alpha_);
  if (theta_precision_.size() == 0) return;
  if (theta_precision_.rows() != theta_.size() || theta_precision_.cols() != theta_.size()) {
    throw InputError("the precision of theta must have a row and a column for each parameter");
  }
  theta_factor_ = jittered_cholesky(theta_precision_);
  whitened_tangent_ = prior_.observed_tangent(theta_, data_, embedding_, alpha_);
  solve_lower(factor_, Op::kPlain, whitened_tangent_);
}

Matrix ExactPosterior::mean(const MatrixView& x) const {
  prior_.check(theta_, x.cols());
  const Embedding at = prior_.embed(theta_, x);
  const Matrix split = split_by_arm(alpha_, data_.controls);
  Matrix result = Matrix::Zero(x.rows(), 2);
  for (std::size_t q = 0; q < at.size(); ++q) {
    result += prior_.components()[q]
                  .kernel->multiply(at[q], embedding_[q], split)
                  .lazyProduct(prior_.coupling(theta_, q));
  }
  return result;
}

Matrix ExactPosterior::whitened_sensitivity(Matrix tangent, const Matrix& whitened_cross) const {
  serial::multiply(-1, whitened_tangent_, Op::kTransposed, whitened_cross, Op::kPlain, 1, tangent);
  serial::solve_triangular(Side::kLeft, theta_factor_, Op::kPlain, tangent);
  return tangent;
}

Vector ExactPosterior::variance(const MatrixView& x, const Pair& direction) const {
  prior_.check(theta_, x.cols());
  const Embedding at = prior_.embed(theta_, x);
  Vector result = Vector::Zero(x.rows());
  Matrix cross = Matrix::Zero(data_.rows(), x.rows());
  Tile tile;
  for (std::size_t q = 0; q < at.size(); ++q) {
    const Kernel& kernel = *prior_.components()[q].kernel;
    const Pair mix = prior_.coupling(theta_, q) * direction;
    result += direction.dot(mix) * kernel.diagonal(at[q]);
    for (const Band& band : bands(data_.controls, data_.rows())) {
      if (mix[band.arm] == 0) continue;
      kernel.evaluate(band_of(embedding_[q], band), at[q], tile);
      cross.middleRows(band.start, band.size) += mix[band.arm] * tile.value;
    }
  }
  // The routine packs the whole factor first, which a single row does not repay.
  if (x.rows() == 1) {
    factor_.triangularView<Eigen::Lower>().solveInPlace(cross.col(0));
  } else {
    serial::solve_triangular(Side::kLeft, factor_, Op::kPlain, cross);
  }
  result = scale_ * (result - cross.colwise().squaredNorm().transpose()).cwiseMax(0.0);
  if (theta_factor_.size() > 0) {
    const Matrix tangent = prior_.tangent(theta_, at, direction, embedding_, data_.controls, alpha_);
    result += whitened_sensitivity(tangent.transpose(), cross).colwise().squaredNorm().transpose();
  }
  return result;
}

Matrix ExactPosterior::covariance(const MatrixView& x, const MatrixView& control,
                                  const MatrixView& treated) const {
  constexpr Index kChunk = 256;
  const Execution execution;
  prior_.check(theta_, x.cols());
  const Index m = x.rows();
  const Index k = control.cols();
  const Embedding at = prior_.embed(theta_, x);

  // The covariance of one arm's outcome at the given rows with each sum, under the prior.
  const auto prior_cross = [&](const Embedding& rows, const Band& band, MatrixSpan out) {
    for (std::size_t q = 0; q < at.size(); ++q) {
      const Pair mix = prior_.coupling(theta_, q).col(band.arm);
      if (mix.isZero(0)) continue;
      out += prior_.components()[q].kernel->multiply(band_of(rows[q], band), at[q],
                                                     Matrix(mix[0] * control + mix[1] * treated));
    }
  };
  Matrix cross = Matrix::Zero(data_.rows(), k);
  Matrix result = Matrix::Zero(k, k);
  Matrix tangent = Matrix::Zero(theta_.size(), k);
  for (int arm = 0; arm < 2; ++arm) {
    const MatrixView& own = arm == 0 ? control : treated;
    parallel_chunks(data_.count(arm), kChunk, [&](Index offset, Index size) {
      const Band band{data_.start(arm) + offset, size, arm};
      prior_cross(embedding_, band, cross.middleRows(band.start, size));
    });
    Matrix among = Matrix::Zero(m, k);
    Matrix tangents(theta_factor_.size() > 0 ? m : 0, theta_.size());
    parallel_chunks(m, kChunk, [&](Index start, Index size) {
      prior_cross(at, {start, size, arm}, among.middleRows(start, size));
      if (tangents.rows() == 0) return;
      tangents.middleRows(start, size) =
          prior_.tangent(theta_, prior_.embed(theta_, x.middleRows(start, size)), Pair::Unit(arm), embedding_,
                         data_.controls, alpha_);
    });
    result += inner_product(own, among);
    if (tangents.rows() > 0) tangent += inner_product(tangents, own);
  }
  solve_lower(factor_, Op::kPlain, cross);
  add_gram(-1, cross, Op::kTransposed, result);
  result *= scale_;
  if (theta_factor_.size() > 0) add_gram(1, whitened_sensitivity(tangent, cross), Op::kTransposed, result);
  mirror_lower(result);
  return result;
}

Vector ExactPosterior::fitted() const {
  return data_.y.array() - (row_noise(data_, prior_.noise(theta_)).array() + jitter_) * alpha_.array();
}

Matrix ExactPosterior::leave_one_out() const {
  const Index n = data_.rows();
  Matrix result(n, 2);
  // The columns of L⁻¹ are 0 above the diagonal, so each strip needs only the factor's trailing part.
  parallel_chunks(n, 192, [&](Index start, Index size) {
    Matrix strip = Matrix::Identity(n - start, size);
    serial::solve_triangular(Side::kLeft, factor_.bottomRightCorner(n - start, n - start), Op::kPlain, strip);
    result.col(1).segment(start, size) = strip.colwise().squaredNorm().cwiseInverse().transpose();
  });
  result.col(0) = alpha_.cwiseProduct(result.col(1));
  result.col(1) *= scale_;
  return result;
}

}  // namespace causalgp
