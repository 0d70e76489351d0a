#include "weights/evidence.hpp"

#include <algorithm>

#include "causalgp/covariance.hpp"
#include "linalg/dense.hpp"
#include "prior/prior.hpp"

namespace causalgp {
namespace {

// Given its sites' precisions W, a cluster's effects have the covariance (Λ⁻¹ + diag W)⁻¹, which is
// diag(own × kept) + level × kept keptᵀ. Each of these has a row for each cluster.
struct ClusterPosterior {
  ClusterPosterior(const Matrix& precisions, const Variances& variances)
      : own(variances.own),
        kept((1 + own * precisions.array()).inverse()),
        level(variances.level /
              (1 + variances.level * precisions.cwiseProduct(kept).rowwise().sum().array())) {}

  Vector levels(const Matrix& scores) const {
    return level.cwiseProduct(kept.cwiseProduct(scores).rowwise().sum());
  }
  Matrix effects(const Matrix& scores) const {
    return kept.cwiseProduct((own * scores).colwise() + levels(scores));
  }

  double own;
  Matrix kept;
  Vector level;
};

Vector with_value(const VectorView& weights, double value) {
  Vector result(weights.size() + 1);
  result << -weights, value;
  return result;
}

}  // namespace

Evidence::Evidence(const Statistics& statistics, const std::vector<Channel>& channels)
    : statistics_(statistics), channels_(channels) {
  for (Index arm = 0; arm < statistics.arms(); ++arm) grams_.push_back(statistics.gram(arm));
}

NormalEquations Evidence::equations(const Variances& variances) const {
  constexpr Index kClustersAtOnce = 1024;
  const auto size = static_cast<Index>(channels_.size());
  const Index arms = statistics_.arms();
  // Each arm's columns and loadings, with the site's value last.
  std::vector<std::vector<Index>> columns(arms);
  Matrix loadings = Matrix::Ones(size + 1, arms);
  Matrix total = Matrix::Zero(size + 1, size + 1);
  for (Index arm = 0; arm < arms; ++arm) {
    for (Index j = 0; j < size; ++j) {
      columns[arm].push_back(channels_[j].column_in(arm));
      loadings(j, arm) = channels_[j].direction[arm];
    }
    columns[arm].push_back(grams_[arm].cols() - 1);
    for (Index k = 0; k < size; ++k) {
      const double factor = loadings(k, arm) / variances.dispersion[arm];
      const double* column = &grams_[arm](0, columns[arm][k]);
      for (Index j = k; j <= size && factor != 0; ++j)
        total(j, k) += factor * loadings(j, arm) * column[columns[arm][j]];
    }
  }

  const ClusterPosterior posterior(cluster_precisions(variances), variances);
  for (Index start = 0; start < statistics_.clusters(); start += kClustersAtOnce) {
    const Index count = std::min(kClustersAtOnce, statistics_.clusters() - start);
    Matrix shared = Matrix::Zero(size + 1, count);
    for (Index arm = 0; arm < arms; ++arm) {
      const auto kept = posterior.kept.col(arm).segment(start, count);
      const Matrix sums =
          (loadings.col(arm) / variances.dispersion[arm]).asDiagonal() *
          statistics_.cluster_sums(arm).middleCols(start, count)(columns[arm], Eigen::indexing::all);
      shared += sums * kept.asDiagonal();
      add_gram(-variances.own, Matrix(sums * kept.cwiseSqrt().asDiagonal()), Op::kPlain, total);
    }
    add_gram(-1, Matrix(shared * posterior.level.segment(start, count).cwiseSqrt().asDiagonal()), Op::kPlain,
             total);
  }
  mirror_lower(total);
  return {total.topLeftCorner(size, size), total.col(size).head(size)};
}

Matrix Evidence::cluster_precisions(const Variances& variances) const {
  Matrix precisions(statistics_.clusters(), statistics_.arms());
  for (Index arm = 0; arm < precisions.cols(); ++arm)
    precisions.col(arm) = statistics_.cluster_sums(arm).row(0).transpose() / variances.dispersion[arm];
  return precisions;
}

Matrix Evidence::cluster_scores(const Matrix& weights, const Variances& variances) const {
  Matrix scores(statistics_.clusters(), statistics_.arms());
  for (Index arm = 0; arm < scores.cols(); ++arm)
    scores.col(arm) = statistics_.cluster_sums(arm).transpose() * with_value(weights.col(arm), 1) /
                      variances.dispersion[arm];
  return scores;
}

Position Evidence::position(const VectorView& weights, const Variances& variances) const {
  Position at{weights_by_arm(channels_, weights, grams_[0].cols() - 1), {}};
  at.effects = ClusterPosterior(cluster_precisions(variances), variances)
                   .effects(cluster_scores(at.weights, variances));
  return at;
}

Matrix Evidence::effect_variances(const Variances& variances) const {
  const ClusterPosterior posterior(cluster_precisions(variances), variances);
  Matrix result(statistics_.arms() * statistics_.arms(), statistics_.clusters());
  for (Index c = 0; c < result.cols(); ++c) {
    Matrix own = posterior.level[c] * posterior.kept.row(c).transpose() * posterior.kept.row(c);
    own.diagonal() += posterior.own * posterior.kept.row(c).transpose();
    result.col(c) = own.reshaped();
  }
  return result;
}

double Evidence::effect_spread(const Position& at, const Variances& variances) const {
  const Matrix present = (cluster_precisions(variances).array() > 0).cast<double>();
  return at.effects.cwiseAbs2().cwiseProduct(present).sum() / (present.sum() + 1e-300);
}

double Evidence::squares(const Position& at, Index arm, double value) const {
  const Vector residual = with_value(at.weights.col(arm), value);
  const auto sums = statistics_.cluster_sums(arm);
  const auto effects = at.effects.col(arm);
  return residual.dot(grams_[arm] * residual) +
         effects.dot(sums.row(0).transpose().cwiseProduct(effects) - 2 * sums.transpose() * residual);
}

Pair Evidence::step(const Position& from, const Position& to, const Variances& variances) const {
  const Position change{to.weights - from.weights, to.effects - from.effects};
  Pair result = Pair::Zero();
  for (Index arm = 0; arm < statistics_.arms(); ++arm) {
    // Without the squares of the sites' values, which can dwarf the gain.
    const auto sums = statistics_.cluster_sums(arm);
    const double pull =
        grams_[arm].rightCols(1).col(0).head(change.weights.rows()).dot(change.weights.col(arm)) +
        sums.bottomRows(1).row(0).dot(change.effects.col(arm));
    result += Pair(pull + ((squares(from, arm, 0) - squares(to, arm, 0)) / 2), squares(change, arm, 0)) /
              variances.dispersion[arm];
  }
  return result;
}

// Expectation maximisation, with the draws standing for the weights' posterior.
Variances Evidence::refitted(Variances variances, const Matrix& draws, bool dispersed, double noise) const {
  constexpr int kClusterSteps = 25;
  constexpr double kSteadyingRows = 5;
  const auto count = static_cast<double>(draws.cols());
  const auto clusters = static_cast<double>(statistics_.clusters());
  const Matrix precisions = cluster_precisions(variances);
  const Matrix present = (precisions.array() > 0).cast<double>();
  std::vector<Matrix> scores;
  for (const auto& draw : draws.colwise())
    scores.push_back(cluster_scores(weights_by_arm(channels_, draw, grams_[0].cols() - 1), variances));
  for (int step = 0; step < kClusterSteps && clusters > 0; ++step) {
    const ClusterPosterior posterior(precisions, variances);
    const Matrix leak = 1 - posterior.kept.array();
    const double imagined = prior::kClusterVariance * noise * noise;
    Pair sums(imagined + posterior.level.sum(),
              imagined + (variances.own * posterior.kept + posterior.level.asDiagonal() * leak.cwiseAbs2())
                             .cwiseProduct(present)
                             .sum());
    for (const Matrix& own : scores) {
      const Vector levels = posterior.levels(own);
      sums += Pair(levels.squaredNorm(), (posterior.effects(own).colwise() - levels).squaredNorm()) / count;
    }
    variances.level = sums[0] / (clusters + 1);
    variances.own = sums[1] / (present.sum() + 1);
  }
  if (!dispersed) return variances;

  const Index arms = statistics_.arms();
  const Matrix doubt = effect_variances(variances);
  Vector left = Vector::Zero(arms);
  for (const auto& draw : draws.colwise()) {
    const Position at = position(draw, variances);
    for (Index arm = 0; arm < arms; ++arm) left[arm] += std::max(squares(at, arm, 1), 0.0) / count;
  }
  for (Index arm = 0; arm < arms; ++arm)
    left[arm] += statistics_.cluster_sums(arm).row(0).dot(doubt.row(arm * (arms + 1)));
  const Vector rows = statistics_.rows();
  variances.dispersion =
      ((left.array() + kSteadyingRows * variances.dispersion.array()) / (rows.array() + kSteadyingRows))
          .max(Covariance::kNoiseFloor);
  return variances;
}

}  // namespace causalgp
