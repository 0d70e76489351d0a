#include "model/averaging.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "linalg/dense.hpp"
#include "parallel.hpp"

namespace causalgp {

// Minimises the combination's negative log density, plus the optimism, plus a Dirichlet prior's penalty.
Vector averaging_weights(const Matrix& residuals, const Observations& data, const Vector& optimism,
                         bool binary) {
  constexpr double kConcentration = 1.5;
  const Matrix scaled = data.noise.cwiseSqrt().cwiseInverse().asDiagonal() * residuals;
  std::array<Matrix, 2> grams;
  for (int arm = 0; arm < 2; ++arm) {
    const auto own = scaled.middleRows(data.start(arm), data.count(arm));
    grams[arm] = inner_product(own, own);
  }
  Vector weights = Vector::Constant(optimism.size(), 1 / static_cast<double>(optimism.size()));
  for (int iteration = 0; iteration < 400; ++iteration) {
    Vector gradient = optimism - kConcentration * weights.cwiseInverse();
    for (int arm = 0; arm < 2; ++arm) {
      const Vector pull = grams[arm] * weights;
      gradient += (binary ? 1 : static_cast<double>(data.count(arm)) / (weights.dot(pull) + 1e-12)) * pull;
    }
    gradient.array() -= gradient.dot(weights);
    const double step = 1 / ((1 + gradient.cwiseAbs().maxCoeff()) * (1 + (iteration / 10.0)));
    weights.array() *= (-step * gradient.array()).exp();
    weights /= weights.sum();
  }
  return weights;
}

Matrix Mixture::deviations(Matrix means) const {
  Vector weights(means.cols());
  for (Index j = 0; j < weights.size(); ++j) weights[j] = members_[j].weight;
  means.colwise() -= Vector(means * weights);
  return means * weights.cwiseSqrt().asDiagonal();
}

Matrix Mixture::mean(const MatrixView& x) const {
  Matrix sum = Matrix::Zero(x.rows(), 2);
  for (const Member& member : members_) sum += member.weight * member.posterior->mean(x);
  return sum;
}

Vector Mixture::variance(const MatrixView& x, const Pair& direction) const {
  Vector sum = Vector::Zero(x.rows());
  Matrix means = Matrix::Zero(x.rows(), static_cast<Index>(members_.size()));
  for (Index j = 0; j < means.cols(); ++j) {
    sum += members_[j].weight * members_[j].posterior->variance(x, direction);
    if (means.cols() > 1) means.col(j) = members_[j].posterior->mean(x) * direction;
  }
  return sum + deviations(std::move(means)).rowwise().squaredNorm();
}

Matrix Mixture::covariance(const MatrixView& x, const MatrixView& control, const MatrixView& treated) const {
  if (members_.size() == 1) return members_[0].posterior->covariance(x, control, treated);
  Matrix sum = Matrix::Zero(control.cols(), control.cols());
  Matrix means(control.cols(), static_cast<Index>(members_.size()));
  Matrix outcomes(x.rows(), 2);
  for (Index j = 0; j < means.cols(); ++j) {
    const Posterior& posterior = *members_[j].posterior;
    sum += members_[j].weight * posterior.covariance(x, control, treated);
    parallel_chunks(x.rows(), 512, [&](Index start, Index size) {
      outcomes.middleRows(start, size) = posterior.mean(x.middleRows(start, size));
    });
    means.col(j) = inner_product(control, outcomes.col(0)) + inner_product(treated, outcomes.col(1));
  }
  add_gram(1, deviations(std::move(means)), Op::kPlain, sum);
  mirror_lower(sum);
  return sum;
}

}  // namespace causalgp
