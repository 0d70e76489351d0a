// Answers about single rows, in the caller's units and arms.
#include <array>
#include <string>

#include "answers/reader.hpp"
#include "causalgp/runtime.hpp"
#include "linalg/dense.hpp"
#include "normal.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

Vector second_less_first() { return Vector::LinSpaced(2, -1, 1); }

// The least and greatest difference of outcomes on the ellipse z standard deviations out. For a function this
// close to linear these are its quantiles, and they cannot leave the outcomes' range.
Pair difference_bounds(const Functional& functional, const Pair& index, const Pair& variance,
                       double difference_variance, double z) {
  constexpr int kPoints = 32;
  static const std::array<Pair, kPoints> circle = [] {
    std::array<Pair, kPoints> points;
    for (int k = 0; k < kPoints; ++k) {
      const double angle = 6.283185307179586 * k / kPoints;
      points[k] << std::cos(angle), std::sin(angle);
    }
    return points;
  }();
  // The first axis is the indices' difference, so the interval holds 0 just when theirs does.
  const double sd = std::sqrt(difference_variance) + 1e-150;
  const Pair along =
      (Pair(-difference_variance, difference_variance).array() + variance[1] - variance[0]) / (2 * sd);
  const double across = std::sqrt(std::max(0.0, variance[0] - (along[0] * along[0])));
  Pair bounds(HUGE_VAL, -HUGE_VAL);
  for (const Pair& point : circle) {
    const Pair at = index.array() + z * (point[0] * along.array() + point[1] * across);
    const double difference = functional.value(at[1]) - functional.value(at[0]);
    bounds << std::min(bounds[0], difference), std::max(bounds[1], difference);
  }
  return bounds;
}

// Draws depend on the rows as well as the seed, so that separate calls do not share their noise.
std::uint64_t seed_for(const Table& x, std::uint64_t seed) {
  std::uint64_t hash = seed;
  for (const double value : x.reshaped()) hash = (hash ^ std::hash<double>()(value)) * 0x100000001b3;
  return hash;
}

}  // namespace

Matrix Model::potential_outcomes(const Table& x, const Vector& clusters) const {
  const Reader reader(*state_, question_);
  Matrix outcomes(x.rows(), reader.arms());
  reader.for_each_chunk(x, clusters, [&](const Reader::Rows& rows, Index start) {
    for (Index arm = 0; arm < reader.arms(); ++arm)
      outcomes.col(arm).segment(start, rows.latent(arm).rows()) = rows.outcome(arm);
  });
  return outcomes;
}

OutcomeBands Model::outcome_bands(const Table& x, double alpha, const Vector& clusters) const {
  const double z = critical_value(alpha);
  const Reader reader(*state_, question_);
  const Matrix unset(x.rows(), reader.arms());
  OutcomeBands bands{unset, unset, unset};
  const auto value = [&](double index) { return reader.functional().value(index); };
  reader.for_each_chunk(x, clusters, [&](const Reader::Rows& rows, Index start) {
    for (Index arm = 0; arm < reader.arms(); ++arm) {
      const Vector half = z * rows.variance(Vector::Unit(reader.arms(), arm)).cwiseSqrt();
      bands.outcomes.col(arm).segment(start, half.size()) = rows.outcome(arm);
      bands.lower.col(arm).segment(start, half.size()) = (rows.reading(arm).index - half).unaryExpr(value);
      bands.upper.col(arm).segment(start, half.size()) = (rows.reading(arm).index + half).unaryExpr(value);
    }
  });
  return bands;
}

Effects Model::effects(const Table& x, double alpha, const Vector& clusters) const {
  const double z = critical_value(alpha);
  const Reader reader(*state_, question_);
  reader.require_two_arms();
  const Functional& functional = reader.functional();
  const Index m = x.rows();
  Effects result{Matrix(m, 2), Vector(m), Vector(m), Vector(m), Vector(m)};
  reader.for_each_chunk(x, clusters, [&](const Reader::Rows& rows, Index start) {
    const Vector spread = rows.variance(second_less_first());
    Matrix index(spread.size(), 2);
    Matrix variance(functional.is_linear() ? 0 : spread.size(), 2);
    for (Index arm = 0; arm < 2; ++arm) {
      result.outcomes.col(arm).segment(start, spread.size()) = rows.outcome(arm);
      index.col(arm) = rows.reading(arm).index;
      if (!functional.is_linear()) variance.col(arm) = rows.variance(Vector::Unit(2, arm));
    }
    for (Index i = 0, row = start; i < spread.size(); ++i, ++row) {
      const double effect = result.effect[row] = result.outcomes(row, 1) - result.outcomes(row, 0);
      const double sd = std::sqrt(spread[i]);
      const Pair bounds = functional.is_linear()
                              ? Pair(effect + z * functional.slope(0) * sd * Pair(-1, 1).array())
                              : difference_bounds(functional, index.row(i), variance.row(i), spread[i], z);
      result.lower[row] = std::min(bounds[0], effect);
      result.upper[row] = std::max(bounds[1], effect);
      result.probability_positive[row] = normal_cdf((index(i, 1) - index(i, 0)) / (sd + 1e-300));
    }
  });
  return result;
}

// Outcomes rise with their indices, so only the indices' differences from the first matter.
Matrix Model::probability_best(const Table& x, bool higher_is_better) const {
  constexpr Index kDraws = 2000;  // And their mirror images. The same for every row, so that like rows agree.
  const Reader reader(*state_, question_);
  const Index arms = reader.arms();
  Matrix chances = Matrix::Zero(x.rows(), arms);
  if (arms == 2) {
    chances.col(higher_is_better ? 1 : 0) = effects(x).probability_positive;
    chances.col(higher_is_better ? 0 : 1) = 1 - chances.col(higher_is_better ? 1 : 0).array();
    return chances;
  }
  Random random(0);
  const Matrix noise = normal_draws(kDraws, arms - 1, random);
  const double sign = higher_is_better ? 1 : -1;
  reader.for_each_chunk(x, {}, [&](const Reader::Rows& rows, Index start) {
    Matrix apart =
        Matrix::Zero(rows.latent(0).rows(), arms * arms);  // The variance of each pair's difference.
    for (Index a = 1; a < arms; ++a) {
      for (Index b = 0; b < a; ++b)
        apart.col((a * arms) + b) = apart.col((b * arms) + a) =
            rows.variance(Vector::Unit(arms, a) - Vector::Unit(arms, b));
    }
    Matrix drawn(kDraws, arms - 1);
    for (Index i = 0; i < apart.rows(); ++i) {
      const Matrix own = apart.row(i).reshaped(arms, arms);
      const Vector from_first = own.col(0).tail(arms - 1);
      const Matrix covariance =
          ((-own.bottomRightCorner(arms - 1, arms - 1)).colwise() + from_first).rowwise() +
          from_first.transpose();
      serial::multiply(1, noise, Op::kPlain, jittered_cholesky(covariance / 2), Op::kTransposed, 0, drawn);
      for (const double mirror : {-1.0, 1.0}) {
        Matrix values = Matrix::Zero(kDraws, arms);
        for (Index a = 1; a < arms; ++a)
          values.col(a) = mirror * drawn.col(a - 1).array() +
                          sign * (rows.reading(a).index[i] - rows.reading(0).index[i]);
        const Vector best = values.rowwise().maxCoeff();
        for (Index a = 0; a < arms; ++a)
          chances(start + i, a) += static_cast<double>((values.col(a).array() == best.array()).count());
      }
      chances.row(start + i) /= chances.row(start + i).sum();
    }
  });
  return chances;
}

Matrix Model::effect_draws(const Table& x, Index count, std::uint64_t seed) const {
  const Index m = x.rows();
  if (m > kMaxDrawRows) {
    throw InputError("joint draws are limited to " + std::to_string(kMaxDrawRows) + " rows; got " +
                     std::to_string(m));
  }
  if (count < 1 || static_cast<double>(count) * static_cast<double>(m) > 1e8)
    throw InputError("the number of draws must be at least 1, and at most 100 million over all rows");
  const Execution execution;
  const Reader reader(*state_, question_);
  reader.require_two_arms();
  state_->preparation.units.check(x);
  if (m == 0) return Matrix(count, 0);
  const Functional& functional = reader.functional();
  const Matrix z = state_->preparation.covariates(x);
  const Reader::Rows rows(reader, z, Vector(), false);
  // A linear effect is drawn directly; others need both arms.
  std::vector<Loadings> loadings{
      rows.loadings(functional.is_linear() ? second_less_first() : Vector::Unit(2, 1))};
  if (!functional.is_linear()) loadings.push_back(rows.loadings(Vector::Unit(2, 0)));
  Random random(seed_for(x, seed));
  Matrix draws = state_->fitted.belief->deviations(z, loadings, count, random);
  if (state_->preparation.clusters > 0) {
    // The rows share one new cluster.
    const Matrix effects = gaussian_deviations(state_->fitted.variances.of_cluster(), count, random);
    for (std::size_t l = 0; l < loadings.size(); ++l) {
      for (Index arm = 0; arm < effects.cols(); ++arm)
        draws.middleCols(static_cast<Index>(l) * m, m).noalias() +=
            effects.col(arm) * total_loading(loadings[l][arm], m).transpose();
    }
  }
  if (functional.is_linear())
    return (functional.slope(0) * draws).rowwise() + (rows.outcome(1) - rows.outcome(0)).transpose();
  const auto outcomes = [&](Index arm) -> Matrix {
    return (draws.middleCols((1 - arm) * m, m).rowwise() + rows.reading(arm).index.transpose())
        .unaryExpr([&](double index) { return functional.value(index); });
  };
  return outcomes(1) - outcomes(0);
}

}  // namespace causalgp
