#include "answers/reader.hpp"

#include <algorithm>

#include "normal.hpp"
#include "parallel.hpp"

namespace causalgp {

Reader::Reader(const Model::State& state, const Model::Question& question)
    : state_(state),
      functional_(state.preparation.likelihood->functional(question)),
      arms_(state.preparation.arms) {
  if (!question.arms.empty()) arms_ = {arms_[question.arms[0]], arms_[question.arms[1]]};
}

void Reader::require_two_arms() const {
  if (arms() != 2) throw InputError("an effect is between two arms; name them with `compare`");
}

void Reader::for_each_chunk(const Table& x, const Vector& clusters,
                            const std::function<void(const Rows&, Index)>& visit) const {
  state_.preparation.units.check(x);
  const auto known = static_cast<double>(state_.fitted.clusters.means.rows());
  if (clusters.size() > 0 &&
      (clusters.size() != x.rows() || !(clusters.array() >= -1 && clusters.array() < known).all()))
    throw InputError("clusters must name a fitted cluster, or −1, for each row");
  parallel_chunks(x.rows(), kMarginalRows, [&](Index start, Index size) {
    const Matrix z = state_.preparation.covariates(x.middleRows(start, size));
    visit(Rows(*this, z, clusters.size() > 0 ? clusters.segment(start, size) : clusters.head(0), false),
          start);
  });
}

Reader::Rows::Rows(const Reader& reader, const MatrixView& z, const VectorView& clusters, bool with_influence)
    : reader_(reader),
      marginals_(reader.state_.fitted.belief->marginals(z)),
      clusters_(clusters.size() > 0 ? Vector(clusters) : Vector::Constant(z.rows(), -1)),
      averaged_variances_(Matrix::Zero(z.rows(), reader.arms())) {
  const Likelihood& likelihood = *reader.state_.preparation.likelihood;
  const ClusterEffects& effects = reader.state_.fitted.clusters;
  for (const Index arm : reader.arms_) {
    Matrix& latent = latent_.emplace_back(marginals_->mean(arm).array() + likelihood.offset(arm));
    for (Index i = 0; i < z.rows() && reader.state_.preparation.clusters > 0; ++i) {
      for (double& value : latent.row(i)) {
        value = clusters_[i] < 0 ? likelihood.link().blurred(value, effects.spread)
                                 : value + effects.means(static_cast<Index>(clusters_[i]), arm);
      }
    }
    readings_.push_back(reader.functional_->read(latent, with_influence));
  }
  for (Index arm = 0; arm < reader.arms() && reader.functional_->averages_belief(); ++arm)
    averaged_variances_.col(arm) = variance(Vector::Unit(reader.arms(), arm));
}

Loadings Reader::Rows::loadings(const Vector& factors) const {
  Loadings result(reader_.state_.preparation.arms.size());
  for (Index arm = 0; arm < factors.size(); ++arm) {
    if (factors[arm] != 0) result[reader_.arms_[arm]] = factors[arm] * readings_[arm].gradient;
  }
  return result;
}

Vector Reader::Rows::variance(const Vector& factors) const {
  const Loadings own = loadings(factors);
  Vector result = marginals_->variance(own);
  if (reader_.state_.preparation.clusters == 0) return result;
  const Fitted& fitted = reader_.state_.fitted;
  const auto arms = static_cast<Index>(own.size());
  Matrix totals(arms, result.size());
  for (Index arm = 0; arm < arms; ++arm) totals.row(arm) = total_loading(own[arm], result.size());
  const Matrix fresh = fitted.variances.of_cluster();
  for (Index i = 0; i < result.size(); ++i) {
    const double* covariance =
        clusters_[i] < 0 ? fresh.data() : &fitted.clusters.covariances(0, static_cast<Index>(clusters_[i]));
    result[i] += totals.col(i).dot(Matrix::Map(covariance, arms, arms).lazyProduct(totals.col(i)));
  }
  return result;
}

Vector Reader::Rows::outcome(Index arm) const {
  return readings_[arm].index.binaryExpr(averaged_variances_.col(arm), [&](double index, double variance) {
    return reader_.functional_->value(index, variance);
  });
}

Vector Reader::Rows::slope(Index arm) const {
  return readings_[arm].index.binaryExpr(averaged_variances_.col(arm), [&](double index, double variance) {
    return reader_.functional_->slope(index, variance);
  });
}

double critical_value(double alpha) {
  if (!(alpha > 0 && alpha < 1)) throw InputError("alpha must lie strictly between 0 and 1");
  return -normal_quantile(std::max(alpha / 2, 1e-290));
}

}  // namespace causalgp
