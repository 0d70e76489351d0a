#include "model/approximate_posterior.hpp"

#include <utility>

#include "linalg/dense.hpp"
#include "parallel.hpp"

namespace causalgp {

ApproximatePosterior::ApproximatePosterior(std::shared_ptr<const Basis> basis, WeightBelief belief)
    : basis_(std::move(basis)), belief_(std::move(belief)) {
  const Index p = basis_->size();
  const Matrix& all = belief_.covariance;
  if (belief_.mean.rows() != p || belief_.mean.cols() != 2 || all.rows() != 2 * p || all.cols() != 2 * p ||
      belief_.couplings.rows() != 4 ||
      belief_.couplings.cols() != static_cast<Index>(basis_->prior().components().size())) {
    throw InputError("the weights do not suit the basis");
  }
  forms_ = {all.topLeftCorner(p, p), all.bottomRightCorner(p, p), {}};
  forms_[2] = forms_[0] + forms_[1] - all.topRightCorner(p, p) - all.bottomLeftCorner(p, p);
  for (Matrix& form : forms_) form.triangularView<Eigen::StrictlyLower>() *= 2;
}

Matrix ApproximatePosterior::features(const MatrixView& x) const {
  basis_->prior().check(basis_->theta(), x.cols());
  Matrix result(x.rows(), basis_->size());
  basis_->features(x, result);
  return result;
}

Matrix ApproximatePosterior::mean(const MatrixView& x) const {
  Matrix result(x.rows(), 2);
  serial::multiply(1, features(x), Op::kPlain, belief_.mean, Op::kPlain, 0, result);
  return result;
}

Vector ApproximatePosterior::variance(const MatrixView& x, const Pair& direction) const {
  const Matrix at = features(x);
  const std::array shares{direction[0] * direction.sum(), direction[1] * direction.sum(), -direction.prod()};
  Vector result = Vector::Zero(x.rows());
  for (std::size_t k = 0; k < forms_.size(); ++k) {
    if (shares[k] == 0) continue;
    Matrix pulled = at;
    if (x.rows() == 1) {
      pulled.row(0) = at.row(0) * forms_[k].triangularView<Eigen::Lower>();
    } else {
      serial::multiply_triangular(Side::kRight, forms_[k], Op::kPlain, pulled);
    }
    for (Index f = 0; f < at.cols(); ++f) result += shares[k] * at.col(f).cwiseProduct(pulled.col(f));
  }
  for (std::size_t q = 0; q < basis_->inducing_points().size(); ++q) {
    if (basis_->inducing_points()[q].size() == 0) continue;
    Vector left = Vector::Ones(x.rows());
    for (Index f = 0; f < basis_->slice(q).size; ++f) left -= at.col(basis_->slice(q).start + f).cwiseAbs2();
    result += direction.dot(belief_.couplings.col(static_cast<Index>(q)).reshaped(2, 2) * direction) *
              left.cwiseMax(0.0);
  }
  return result.cwiseMax(0.0);
}

Matrix ApproximatePosterior::at_observed(const Observations& data, bool with_variance) const {
  Matrix result(data.rows(), with_variance ? 2 : 1);
  for (int arm = 0; arm < 2; ++arm) {
    parallel_chunks(data.count(arm), 256, [&](Index offset, Index size) {
      const Index start = data.start(arm) + offset;
      const MatrixView x = data.x.middleRows(start, size);
      result.col(0).segment(start, size) = mean(x).col(arm);
      if (with_variance) result.col(1).segment(start, size) = variance(x, Pair::Unit(arm));
    });
  }
  return result;
}

Matrix ApproximatePosterior::covariance(const MatrixView& x, const MatrixView& control,
                                        const MatrixView& treated) const {
  constexpr Index kBatch = 4096;
  const Index p = basis_->size();
  Matrix sums = Matrix::Zero(2 * p, control.cols());
  Matrix at(std::min(kBatch, x.rows()), p);
  for (Index first = 0; first < x.rows(); first += kBatch) {
    const Index rows = std::min(kBatch, x.rows() - first);
    parallel_chunks(rows, 256, [&](Index start, Index size) {
      basis_->features(x.middleRows(first + start, size), at.middleRows(start, size));
    });
    sums.topRows(p) += inner_product(at.topRows(rows), control.middleRows(first, rows));
    sums.bottomRows(p) += inner_product(at.topRows(rows), treated.middleRows(first, rows));
  }
  return inner_product(sums, product(belief_.covariance, sums));
}

}  // namespace causalgp
