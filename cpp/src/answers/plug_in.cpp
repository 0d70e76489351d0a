#include "answers/plug_in.hpp"

#include <algorithm>
#include <utility>

#include "causalgp/runtime.hpp"
#include "linalg/dense.hpp"
#include "parallel.hpp"

namespace causalgp {

OutcomeTable outcome_table(const Reader& reader, const Matrix& z,
                           const std::function<void(const Reader::Rows&, Index)>& visit) {
  OutcomeTable table{Matrix(z.rows(), reader.arms()), {}};
  table.pulls.assign(reader.arms(), Matrix(z.rows(), reader.state().preparation.likelihood->periods()));
  parallel_chunks(z.rows(), kMarginalRows, [&](Index start, Index size) {
    const Reader::Rows rows(reader, z.middleRows(start, size), Vector(), static_cast<bool>(visit));
    for (Index arm = 0; arm < reader.arms(); ++arm) {
      const Matrix& gradient = rows.reading(arm).gradient;
      table.outcomes.col(arm).segment(start, size) = rows.outcome(arm);
      table.pulls[arm].middleRows(start, size) =
          rows.slope(arm).asDiagonal() * gradient.replicate(size / gradient.rows(), 1);
    }
    if (visit) visit(rows, start);
  });
  return table;
}

Matrix sum_weights(const OutcomeTable& table, const MatrixView& weights, Index arm, Index start, Index size) {
  const Matrix& pull = table.pulls[arm];
  Matrix result(size, weights.cols() * pull.cols());
  for (Index p = 0; p < pull.cols(); ++p)
    result.middleCols(p * weights.cols(), weights.cols()) =
        pull.col(p).segment(start, size).asDiagonal() * weights.middleRows(start, size);
  return result;
}

Matrix by_cluster(Matrix rows, const std::vector<Index>& cluster) {
  if (cluster.empty()) return rows;
  Matrix sums = Matrix::Zero(1 + *std::max_element(cluster.begin(), cluster.end()), rows.cols());
  for (Index j = 0; j < rows.cols(); ++j) {
    for (Index i = 0; i < rows.rows(); ++i) sums(cluster[i], j) += rows(i, j);
  }
  return sums;
}

Matrix sampling_covariance(const OutcomeTable& table, const MatrixView& weights,
                           const std::vector<Index>& cluster) {
  const Index k = weights.cols();
  Matrix influence(weights.rows(), k * table.outcomes.cols());
  for (Index j = 0; j < influence.cols(); ++j) {
    const auto own = weights.col(j % k).array();
    const auto outcome = table.outcomes.col(j / k).array();
    influence.col(j) = own * (outcome - (own.abs() * outcome).sum() / (own.abs().sum() + 1e-300));
  }
  influence = by_cluster(std::move(influence), cluster);
  return inner_product(influence, influence);
}

Moments Model::outcome_sums(const Table& x, const MatrixView& weights) const {
  if (weights.rows() != x.rows() || weights.cols() == 0 || !weights.allFinite())
    throw InputError("the weights must be finite, with a row for each row of x");
  const Execution execution;
  const Reader reader(*state_, question_);
  const Preparation& preparation = state_->preparation;
  preparation.units.check(x);
  Matrix z(x.rows(), preparation.units.columns() + preparation.score.columns());
  parallel_chunks(x.rows(), kMarginalRows, [&](Index start, Index size) {
    z.middleRows(start, size) = preparation.covariates(x.middleRows(start, size));
  });
  const OutcomeTable table = outcome_table(reader, z);
  const Sums sums{reader.model_arms(), weights.cols(), [&](Index arm, Index start, Index size) {
                    return sum_weights(table, weights, arm, start, size);
                  }};
  return {inner_product(weights, table.outcomes).reshaped(), state_->fitted.belief->sums(z, sums).covariance,
          sampling_covariance(table, weights, {})};
}

Moments Model::average_effect(const Table& x) const {
  Reader(*state_, question_).require_two_arms();
  if (x.rows() == 0) throw InputError("an average effect needs at least one row");
  const Moments arms = outcome_sums(x, Vector::Constant(x.rows(), 1 / static_cast<double>(x.rows())));
  const Pair difference(-1, 1);
  return {difference.transpose() * arms.mean, difference.transpose() * arms.covariance * difference,
          difference.transpose() * arms.sampling_covariance * difference};
}

Interval compare_means(const Moments& arms, Scale scale, double alpha) {
  if (arms.mean.size() != 2) throw InputError("compare_means takes the moments of one group in two arms");
  const Pair means = arms.mean;
  if (scale != Scale::kDifference &&
      (means.minCoeff() <= 0 || (scale == Scale::kOddsRatio && means.maxCoeff() >= 1)))
    throw InputError("a ratio needs means above 0, and an odds ratio risks below 1");
  const Link& link = scale == Scale::kDifference ? kIdentityLink
                     : scale == Scale::kRatio    ? kLogLink
                                                 : kLogitLink;
  const Pair linked = means.unaryExpr(link.latent);
  const Pair gradient = Pair(-1, 1).cwiseQuotient(linked.unaryExpr(link.slope));
  const double centre = linked[1] - linked[0];
  const double half =
      critical_value(alpha) *
      std::sqrt(std::max(0.0, gradient.dot((arms.covariance + arms.sampling_covariance) * gradient)));
  const auto back = scale == Scale::kDifference ? kIdentityLink.mean : kLogLink.mean;
  return {back(centre), back(centre - half), back(centre + half)};
}

}  // namespace causalgp
