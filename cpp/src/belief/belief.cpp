#include "belief/belief.hpp"

#include <utility>

#include "linalg/dense.hpp"
#include "parallel.hpp"

namespace causalgp {

Gaussian mix(const std::vector<Gaussian>& parts, const Vector& weights) {
  constexpr Index kColumns = 128;
  const Index size = parts[0].mean.size();
  Gaussian mixed{Vector::Zero(size), Matrix::Zero(size, size)};
  for (Index j = 0; j < weights.size(); ++j) mixed.mean += weights[j] * parts[j].mean;
  for (Index j = 0; j < weights.size(); ++j) {
    const Vector gap = parts[j].mean - mixed.mean;
    if (weights[j] == 0) continue;
    parallel_chunks(size, kColumns, [&](Index start, Index count) {
      for (Index c = start; c < start + count; ++c)
        mixed.covariance.col(c) += weights[j] * (parts[j].covariance.col(c) + gap[c] * gap);
    });
  }
  return mixed;
}

Vector total_loading(const Matrix& loading, Index rows) {
  if (loading.rows() > 1) return loading.rowwise().sum();
  return Vector::Constant(rows, loading.sum());
}

Matrix normal_draws(Index rows, Index columns, Random& random) {
  Matrix draws(rows, columns);
  for (double& value : draws.reshaped()) value = random.normal();
  return draws;
}

// Factored as correlations, since the variances may differ by far more than the jitter.
Matrix gaussian_deviations(const Matrix& covariance, Index count, Random& random) {
  constexpr double kLeastShare = 1e-12;  // Of the greatest variance; below it, entries may be mere rounding.
  const Vector sd =
      (covariance.diagonal().array().abs() + (kLeastShare * covariance.cwiseAbs().maxCoeff()) + 1e-200)
          .sqrt();
  Matrix correlation = sd.cwiseInverse().asDiagonal() * covariance * sd.cwiseInverse().asDiagonal();
  correlation.diagonal().setConstant(1 + 1e-9);
  Matrix draws(count, sd.size());
  multiply_into(normal_draws(count, sd.size(), random), Op::kPlain, jittered_cholesky(std::move(correlation)),
                Op::kTransposed, draws);
  return draws * sd.asDiagonal();
}

}  // namespace causalgp
