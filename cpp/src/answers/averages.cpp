// Doubly robust means, and their covariance.
//
// With c the rows' shares and γ the residuals' weights, a mean's error is that of the plug-in cᵀf, plus γᵀr.
// If the model is right these are independent, and the second has the variance γᵀVγ − Var(γᵀf), with V the
// noise's covariance. Where the residuals themselves show more than γᵀVγ, the excess is added.
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <utility>

#include "answers/correction.hpp"
#include "causalgp/runtime.hpp"
#include "linalg/dense.hpp"

namespace causalgp {
namespace {

struct ResidualSums {
  Vector mean;
  Matrix modelled;  // γᵀVγ
  Matrix observed;  // The same from the residuals, cluster by cluster.
};

ResidualSums residual_sums(const Reader& reader, const Correction& correction,
                           const Correction::Groups& groups) {
  const Data& data = correction.data();
  const Index k = groups.sizes.size();
  const Index size = k * reader.arms();
  Matrix modelled = Matrix::Zero(size, size);
  Matrix terms = Matrix::Zero(data.rows(), size);
  Matrix exposed = Matrix::Zero(data.cluster.empty() ? 0 : data.rows(), size);  // To their clusters' effects.
  for (Index a = 0; a < reader.arms(); ++a) {
    const Index arm = reader.model_arms()[a];
    for (Index p = 0; p < data.periods(); ++p) {
      const Matrix weights = correction.weights(groups, a, p, data.start(arm), data.count(arm));
      const auto weighted = [&](const Matrix& cells) {
        return data.of_arm(arm, cells).col(p).asDiagonal() * weights;
      };
      data.of_arm(arm, terms).middleCols(a * k, k) += weighted(correction.residuals());
      modelled.block(a * k, a * k, k, k) += inner_product(weights, Matrix(weighted(correction.variances())));
      if (exposed.rows() > 0) data.of_arm(arm, exposed).middleCols(a * k, k) += weighted(correction.slopes());
    }
  }
  if (exposed.rows() > 0) {
    exposed = by_cluster(std::move(exposed), data.cluster);
    const Matrix shared = inner_product(exposed, exposed);
    const Variances& variances = reader.state().fitted.variances;
    modelled += variances.level * shared;
    for (Index a = 0; a < reader.arms(); ++a)
      modelled.block(a * k, a * k, k, k) += variances.own * shared.block(a * k, a * k, k, k);
  }
  terms = by_cluster(std::move(terms), data.cluster);
  return {terms.colwise().sum(), modelled, inner_product(terms, terms)};
}

// Without its negative eigenvalues, taken at a unit diagonal of `scale`.
Matrix positive_part(const Matrix& symmetric, const Matrix& scale) {
  const Vector unit = (scale.diagonal().array() + 1e-300).sqrt();
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(unit.cwiseInverse().asDiagonal() * symmetric *
                                                     unit.cwiseInverse().asDiagonal());
  const Matrix root = (unit.asDiagonal() * solver.eigenvectors() *
                       solver.eigenvalues().cwiseMax(0.0).cwiseSqrt().asDiagonal())
                          .transpose();
  return inner_product(root, root);
}

// The SD of Student's distribution, for an arm whose noise was learned from this many independent rows or
// clusters.
double small_sample_factor(const Data& data, Index arm) {
  constexpr double kFewestDegrees = 3;
  Vector weight = Vector::Zero(data.rows());
  data.of_arm(arm, weight) = data.of_arm(arm, data.weight);
  const Matrix units = by_cluster(weight, data.cluster);
  const double degrees =
      std::max(kFewestDegrees, (units.sum() * units.sum() / (units.squaredNorm() + 1e-300)) - 1);
  return std::sqrt(degrees / (degrees - 2));
}

}  // namespace

Moments Model::averages(const Table& x, const VectorView& treatment, const VectorView& y,
                        const MatrixView& groups, const Roles& roles, Index among) const {
  const Execution execution;
  const Reader reader(*state_, question_);
  const Correction correction(reader, {x, treatment, y, roles});
  const Data& data = correction.data();
  const Correction::Groups targets = correction.groups_of(groups, among);
  const Index k = groups.cols();
  Matrix counted = targets.shares;
  for (Index arm = 0; arm < data.arms() && among >= 0; ++arm) {
    if (arm != reader.model_arms()[among]) data.of_arm(arm, counted).setZero();
  }

  // In each period, the plug-in's sums and then the residuals'.
  const auto both_weights = [&](Index arm, Index start, Index size) {
    const Matrix plain = sum_weights(correction.table(), counted, arm, start, size);
    Matrix both(size, 2 * plain.cols());
    for (Index p = 0; p < data.periods(); ++p) {
      both.middleCols(2 * p * k, 2 * k) << plain.middleCols(p * k, k),
          correction.slopes().col(p).segment(start, size).asDiagonal() *
              correction.weights(targets, arm, p, start, size);
    }
    return both;
  };
  const Matrix doubt =
      state_->fitted.belief->sums(data.x, {reader.model_arms(), 2 * k, both_weights}).covariance;
  std::vector<Index> plain;
  std::vector<Index> weighted;
  for (Index j = 0; j < doubt.rows(); ++j) ((j / k) % 2 == 0 ? plain : weighted).push_back(j);
  Moments result{inner_product(counted, correction.table().outcomes).reshaped(), doubt(plain, plain),
                 sampling_covariance(correction.table(), counted, data.cluster)};
  if (!state_->corrects_averages) return result;

  const ResidualSums sums = residual_sums(reader, correction, targets);
  // The correction is added on the outcome's scale, but goes at most half of the way to the end of its range:
  // an arm with no event would otherwise be put at 0.
  const Pair range(reader.functional().value(-HUGE_VAL), reader.functional().value(HUGE_VAL));
  result.mean += sums.mean.cwiseMax(((range[0] - result.mean.array()) / 2).matrix())
                     .cwiseMin(((range[1] - result.mean.array()) / 2).matrix());
  const Vector excess =
      (1 - sums.modelled.diagonal().array() / (sums.observed.diagonal().array() + 1e-300)).max(0.0).sqrt();
  result.covariance +=
      positive_part(sums.modelled - doubt(weighted, weighted), sums.modelled + doubt(weighted, weighted)) +
      excess.asDiagonal() * sums.observed * excess.asDiagonal();
  if (state_->preparation.likelihood->is_dispersed() || !data.cluster.empty()) {
    Vector factors(result.mean.size());
    for (Index a = 0; a < reader.arms(); ++a)
      factors.segment(a * k, k).setConstant(small_sample_factor(data, reader.model_arms()[a]));
    result.covariance = factors.asDiagonal() * result.covariance * factors.asDiagonal();
  }
  return result;
}

Matrix Model::robust_scores(const Table& x, const VectorView& treatment, const VectorView& y,
                            const Roles& roles) const {
  const Execution execution;
  const Reader reader(*state_, question_);
  const Correction correction(reader, {x, treatment, y, roles});
  const Index n = correction.data().rows();
  Correction::Groups all = correction.groups_of(Vector::Ones(n), -1);
  all.shares.setOnes();
  // A part of the fitted rows, or a fold held out, is scored as it would be among them all.
  all.sizes[0] *= std::max(1.0, static_cast<double>(state_->rows) / static_cast<double>(n));
  Matrix sorted = correction.table().outcomes;
  for (Index arm = 0; arm < reader.arms(); ++arm) {
    for (Index p = 0; p < correction.data().periods(); ++p)
      sorted.col(arm) += correction.weights(all, arm, p, 0, n).cwiseProduct(correction.residuals().col(p));
  }
  Matrix scores(n, reader.arms());
  scores(correction.order(), Eigen::indexing::all) = sorted;
  return scores;
}

}  // namespace causalgp
