// What a fitted model is asked, in the caller's units and arms.
#include <string>
#include <utility>

#include "causalgp/runtime.hpp"
#include "linalg/dense.hpp"
#include "model/risks.hpp"
#include "model/state.hpp"
#include "parallel.hpp"
#include "random.hpp"

namespace causalgp {
namespace {

// Each row's latent outcomes, on the outcome's or the probit scale, with the control first.
struct Marginals {
  Matrix mean;
  Matrix variance;  // Only for a binary outcome.
  Vector difference_variance;
};

enum class Need { kMeans, kRisks, kIntervals };

Marginals marginals(const Model::State& state, const Table& x, Need need) {
  const Preparation& units = state.preparation;
  units.check(x);
  const Index m = x.rows();
  const bool with_arms = units.binary && need != Need::kMeans;
  Marginals result{Matrix(m, 2), Matrix(with_arms ? m : 0, 2), Vector(need == Need::kIntervals ? m : 0)};
  parallel_chunks(m, 192, [&](Index start, Index size) {
    const Matrix z = units.covariates(x.middleRows(start, size));
    const Matrix mean = state.posterior.mean(z);
    for (int arm = 0; arm < 2; ++arm) {
      const int column = units.swapped ? 1 - arm : arm;
      result.mean.col(column).segment(start, size) =
          units.outcome_scale * mean.col(arm).array() + units.outcome_centre[arm];
      if (with_arms)
        result.variance.col(column).segment(start, size) = state.posterior.variance(z, Pair::Unit(arm));
    }
    if (need == Need::kIntervals)
      result.difference_variance.segment(start, size) = state.posterior.variance(z, {-1, 1});
  });
  return result;
}

Matrix expected_outcomes(const Marginals& latent) {
  if (latent.variance.rows() == 0) return latent.mean;
  return latent.mean.binaryExpr(latent.variance, &expected_risk);
}

// On the latent scale, for weights on the caller's arms.
Matrix latent_covariance(const Model::State& state, const Table& x, const Matrix& control,
                         const Matrix& treated) {
  const Preparation& units = state.preparation;
  return state.posterior.covariance(units.covariates(x), units.swapped ? treated : control,
                                    units.swapped ? control : treated);
}

// An exact covariance costs the square of the rows, so beyond a limit it comes from a sample of them.
// Returns the rows to use, and divides their weights by their chance of being kept.
std::vector<Index> thin_rows(Matrix& control, Matrix& treated, double limit) {
  const Matrix size = control.cwiseAbs() + treated.cwiseAbs();
  const Vector totals = size.colwise().sum().transpose().array() + 1e-300;
  const Vector chance =
      (limit * (size * totals.cwiseInverse().asDiagonal()).rowwise().maxCoeff()).cwiseMin(1.0);
  const bool few = static_cast<double>((chance.array() > 0).count()) <= limit;
  std::vector<Index> rows;
  Random random(0);
  for (Index i = 0; i < chance.size(); ++i) {
    if (few ? chance[i] == 0 : random.uniform() >= chance[i]) continue;
    rows.push_back(i);
    if (few) continue;
    control.row(i) /= chance[i];
    treated.row(i) /= chance[i];
  }
  control = Matrix(control(rows, Eigen::all));
  treated = Matrix(treated(rows, Eigen::all));
  // Chance in the sum of the weights would leak the prior variance of the arms' levels.
  const Vector kept = (control.cwiseAbs() + treated.cwiseAbs()).colwise().sum().transpose().array() + 1e-300;
  control *= totals.cwiseQuotient(kept).asDiagonal();
  treated *= totals.cwiseQuotient(kept).asDiagonal();
  return rows;
}

}  // namespace

Index Model::columns() const { return state_->preparation.centre.size(); }
bool Model::is_binary() const { return state_->preparation.binary; }
bool Model::is_exact() const { return state_->exact; }
const FitSummary& Model::summary() const { return state_->summary; }

Matrix Model::potential_outcomes(const Table& x) const {
  return expected_outcomes(marginals(*state_, x, Need::kRisks));
}

Effects Model::effects(const Table& x, double alpha) const {
  if (!(alpha > 0 && alpha < 1)) throw InputError("alpha must lie strictly between 0 and 1");
  const Execution execution;
  const double z = -normal_quantile(std::max(alpha / 2, 1e-290));
  const Marginals latent = marginals(*state_, x, Need::kIntervals);
  const Vector sd = state_->preparation.outcome_scale * latent.difference_variance.cwiseSqrt();
  Effects result;
  result.outcomes = expected_outcomes(latent);
  result.effect = result.outcomes.col(1) - result.outcomes.col(0);
  result.lower = result.effect - z * sd;
  result.upper = result.effect + z * sd;
  result.probability_positive =
      ((latent.mean.col(1) - latent.mean.col(0)).array() / (sd.array() + 1e-300)).unaryExpr(&normal_cdf);
  parallel_chunks(latent.variance.rows(), 1024, [&](Index start, Index size) {
    for (Index i = start; i < start + size; ++i) {
      const Pair bounds = risk_difference_bounds(latent.mean.row(i), latent.variance.row(i),
                                                 latent.difference_variance[i], z);
      result.lower[i] = std::min(bounds[0], result.effect[i]);
      result.upper[i] = std::max(bounds[1], result.effect[i]);
    }
  });
  return result;
}

Moments Model::outcome_sums(const Table& x, const MatrixView& weights) const {
  constexpr double kMostExactRows = 10000;
  if (weights.rows() != x.rows() || weights.cols() == 0 || !weights.allFinite()) {
    throw InputError("the weights must be finite, with a row for each row of x");
  }
  const Execution execution;
  const Index k = weights.cols();
  const Marginals latent = marginals(*state_, x, Need::kRisks);
  Matrix control = Matrix::Zero(x.rows(), 2 * k);
  Matrix treated = control;
  control.leftCols(k) = weights;
  treated.rightCols(k) = weights;
  if (is_binary()) {
    const Matrix slopes = latent.mean.binaryExpr(latent.variance, &expected_risk_slope);
    control = slopes.col(0).asDiagonal() * control;
    treated = slopes.col(1).asDiagonal() * treated;
  }
  const Matrix outcomes = expected_outcomes(latent);
  Moments result{inner_product(weights, outcomes).reshaped(), {}, {}};
  Matrix influence(x.rows(), 2 * k);
  for (Index j = 0; j < 2 * k; ++j) {
    const auto own = weights.col(j % k).array();
    const auto outcome = outcomes.col(j / k).array();
    influence.col(j) = own * (outcome - (own.abs() * outcome).sum() / (own.abs().sum() + 1e-300));
  }
  result.sampling_covariance = inner_product(influence, influence);
  if (is_exact()) {
    const std::vector<Index> rows = thin_rows(control, treated, kMostExactRows);
    result.covariance = latent_covariance(*state_, Matrix(x(rows, Eigen::all)), control, treated);
  } else {
    result.covariance = latent_covariance(*state_, x, control, treated);
  }
  result.covariance *= std::pow(state_->preparation.outcome_scale, 2);
  return result;
}

Moments Model::average_effect(const Table& x) const {
  if (x.rows() == 0) throw InputError("an average effect needs at least one row");
  const Moments arms = outcome_sums(x, Vector::Constant(x.rows(), 1 / static_cast<double>(x.rows())));
  const Pair difference(-1, 1);
  return {difference.transpose() * arms.mean, difference.transpose() * arms.covariance * difference,
          difference.transpose() * arms.sampling_covariance * difference};
}

Matrix Model::effect_draws(const Table& x, Index count, std::uint64_t seed) const {
  const Index m = x.rows();
  if (m > kMaxDrawRows) {
    throw InputError("joint draws are limited to " + std::to_string(kMaxDrawRows) + " rows; got " +
                     std::to_string(m));
  }
  if (count < 1 || static_cast<double>(count) * static_cast<double>(m) > 1e8) {
    throw InputError("the number of draws must be at least 1, and at most 100 million over all rows");
  }
  if (m == 0) return Matrix(count, 0);
  const Execution execution;
  const Marginals latent = marginals(*state_, x, Need::kIntervals);
  // Risks need both arms; otherwise the difference is drawn directly.
  const Index size = is_binary() ? 2 * m : m;
  Matrix control = Matrix::Identity(m, size) * (is_binary() ? 1 : -1);
  Matrix treated = Matrix::Zero(m, size);
  treated.rightCols(m).setIdentity();
  Matrix covariance = latent_covariance(*state_, x, control, treated);
  // The marginal variances also hold what an approximate posterior leaves out.
  covariance.diagonal() = covariance.diagonal().cwiseMax(is_binary() ? Vector(latent.variance.reshaped())
                                                                     : latent.difference_variance);
  Random random(seed);
  const Matrix noise = Matrix::NullaryExpr(count, size, [&] { return random.normal(); });
  Matrix draws(count, size);
  multiply_into(noise, Op::kPlain, jittered_cholesky(std::move(covariance)), Op::kTransposed, draws);
  if (!is_binary()) {
    return (state_->preparation.outcome_scale * draws).rowwise() +
           (latent.mean.col(1) - latent.mean.col(0)).transpose();
  }
  draws = (draws.rowwise() + latent.mean.reshaped().transpose()).unaryExpr(&normal_cdf);
  return draws.rightCols(m) - draws.leftCols(m);
}

Vector Model::outside_overlap(const Table& x) const {
  state_->preparation.check(x);
  return state_->preparation.outside_overlap(x);
}

}  // namespace causalgp
