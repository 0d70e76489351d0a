#include "model/preparation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "causalgp/model.hpp"
#include "linalg/dense.hpp"
#include "normal.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

constexpr Index kChunk = 2048;

Vector logistic(const Vector& log_odds) { return 1 / (1 + (-log_odds.array()).min(700.0).exp()); }

// Logistic regression with a ridge that grows with the width. z ends in a column of ones.
Vector fit_log_odds(const Matrix& z, const Vector& arm) {
  Vector ridge = Vector::Constant(z.cols(), 1 + (static_cast<double>(z.cols()) / 4));
  ridge.tail(1).setConstant(1e-3);
  Vector coefficients = Vector::Zero(z.cols());
  for (int iteration = 0; iteration < 12; ++iteration) {
    const Vector score = logistic(z * coefficients);
    Matrix curvature = ridge.asDiagonal();
    const Vector root = (score.array() * (1 - score.array()) + 0.003).sqrt();
    add_gram(1, Matrix(root.asDiagonal() * z), Op::kTransposed, curvature);
    const Vector gradient = z.transpose() * (arm - score) - ridge.cwiseProduct(coefficients);
    Vector step = gradient;
    solve_cholesky(jittered_cholesky(std::move(curvature)), step);
    coefficients += step;
    if (step.dot(gradient) < 0.01) break;
  }
  return coefficients;
}

double root_mean_square(const Vector& values) {
  return values.stableNorm() / std::sqrt(static_cast<double>(values.size()));
}

void require_finite(const Table& x) {
  const Index bad = x.size() - x.array().isFinite().count();
  if (bad > 0) throw InputError("x holds " + std::to_string(bad) + " missing or infinite values");
}

}  // namespace

void check_rows(const Table& x, const VectorView& treatment, const VectorView& y) {
  if (treatment.size() != x.rows() || y.size() != x.rows()) {
    throw InputError("x has " + std::to_string(x.rows()) + " rows, the treatment " +
                     std::to_string(treatment.size()) + " and the outcome " + std::to_string(y.size()));
  }
  if (x.cols() > kMaxColumns) {
    throw InputError("x has " + std::to_string(x.cols()) + " columns; the limit is " +
                     std::to_string(kMaxColumns));
  }
  require_finite(x);
  if (!y.allFinite()) throw InputError("the outcome holds a missing or infinite value");
  if ((treatment.array() != 0 && treatment.array() != 1).any())
    throw InputError("the treatment must be 0 or 1");
}

Preparation Preparation::learn(const Table& x, const VectorView& treatment, const VectorView& y,
                               const std::vector<Index>& sample) {
  const auto n = static_cast<double>(y.size());
  const double treated = treatment.sum();
  if (std::min(treated, n - treated) < 2) throw InputError("each arm needs at least 2 rows");
  if (y.minCoeff() == y.maxCoeff()) throw InputError("the outcome is constant");
  Preparation p;
  p.binary = (y.array() == 0 || y.array() == 1).all();
  p.swapped = 2 * treated > n || (2 * treated == n && treatment[0] == 1);
  const Vector arm = p.swapped ? Vector(1 - treatment.array()) : Vector(treatment);
  if (p.binary) {
    p.outcome_centre.setConstant(normal_quantile(y.mean()));
  } else {
    p.outcome_centre << y.dot(Vector(1 - arm.array()) / (n - arm.sum())), y.dot(arm / arm.sum());
    const Vector within =
        y.array() - p.outcome_centre[0] * (1 - arm.array()) - p.outcome_centre[1] * arm.array();
    p.outcome_scale = root_mean_square(within);
    // If the arm all but decides the outcome, centring each arm would leave nothing to fit.
    if (const double gap = std::abs(p.outcome_centre[1] - p.outcome_centre[0]);
        p.outcome_scale < 1e-6 * gap) {
      p.outcome_scale = gap;
      p.outcome_centre.setConstant(p.outcome_centre.mean());
    }
  }

  Vector least = Vector::Constant(x.cols(), HUGE_VAL);
  Vector most = -least;
  for (Index start = 0; start < x.rows(); start += kChunk) {
    const auto rows = x.middleRows(start, std::min(kChunk, x.rows() - start));
    least = least.cwiseMin(rows.colwise().minCoeff().transpose());
    most = most.cwiseMax(rows.colwise().maxCoeff().transpose());
  }
  const Matrix sampled = x(sample, Eigen::all);
  p.centre.resize(x.cols());
  p.scale.resize(x.cols());
  for (Index c = 0; c < x.cols(); ++c) {
    const auto column = sampled.col(c).array();
    p.centre[c] = least[c] + ((column - least[c]) / static_cast<double>(column.size())).sum();
    // A rare category's SD is tiny, and would make its few rows look remote: half its range is used instead.
    const bool two_valued = (column == least[c] || column == most[c]).all();
    p.scale[c] = two_valued ? (most[c] - least[c]) / 2 : root_mean_square(column - p.centre[c]);
    if (p.scale[c] == 0) p.scale[c] = least[c] == 0 ? 1 : std::abs(least[c]);
  }
  p.lowest = (least - p.centre).cwiseQuotient(p.scale);
  p.highest = (most - p.centre).cwiseQuotient(p.scale);
  p.kept.resize(x.cols());
  std::iota(p.kept.begin(), p.kept.end(), 0);

  const Matrix z = p.standardised(sampled);
  const Vector sampled_arm = arm(sample);
  const auto thinned = Eigen::seq(0, z.rows() - 1, 1 + (z.rows() / 25000));
  p.log_odds = fit_log_odds(z(thinned, Eigen::all), sampled_arm(thinned));
  const Vector fitted = z * p.log_odds;
  const double typical = std::log(sampled_arm.mean() / (1 - sampled_arm.mean()));
  p.support << typical - std::log(50.0), typical + std::log(50.0);
  for (const double level : {0.0, 1.0}) {
    const auto own = sampled_arm.array() == level;
    p.support[0] = std::max(p.support[0], own.select(fitted, HUGE_VAL).minCoeff() - 1e-6);
    p.support[1] = std::min(p.support[1], own.select(fitted, -HUGE_VAL).maxCoeff() + 1e-6);
  }
  return p;
}

void Preparation::check(const Table& x) const {
  if (x.cols() != centre.size()) {
    throw InputError("x has " + std::to_string(x.cols()) + " columns; the model was fitted on " +
                     std::to_string(centre.size()));
  }
  require_finite(x);
}

// With a last column of ones. The clamp keeps the cubes and distances of a wild value finite.
Matrix Preparation::standardised(const Table& x) const {
  Matrix z(x.rows(), x.cols() + 1);
  for (Index c = 0; c < x.cols(); ++c)
    z.col(c) = ((x.col(c).array() - centre[c]) / scale[c]).max(-1e6).min(1e6);
  z.rightCols(1).setOnes();
  return z;
}

Matrix Preparation::covariates(const Table& x) const {
  // A table with no columns gets one of zeros.
  const auto count = static_cast<Index>(kept.size());
  Matrix result = Matrix::Zero(x.rows(), std::max<Index>(count, 1) + 1);
  parallel_chunks(x.rows(), kChunk, [&](Index start, Index size) {
    const Matrix z = standardised(x.middleRows(start, size));
    result.block(start, 0, size, count) = z(Eigen::all, kept);
    result.rightCols(1).middleRows(start, size) = 2 * logistic(z * log_odds).array() - 1;
  });
  return result;
}

Vector Preparation::outside_overlap(const Table& x) const {
  constexpr double kMargin = 0.5;
  Vector flags(x.rows());
  parallel_chunks(x.rows(), kChunk, [&](Index start, Index size) {
    const Matrix z = standardised(x.middleRows(start, size));
    const Vector odds = z * log_odds;
    for (Index i = 0; i < size; ++i) {
      const auto row = z.row(i).head(x.cols()).transpose().array();
      const bool remote = (row < lowest.array() - kMargin || row > highest.array() + kMargin).any();
      flags[start + i] = remote || odds[i] < support[0] || odds[i] > support[1] ? 1 : 0;
    }
  });
  return flags;
}

Observations Preparation::observations(const Table& x, const VectorView& treatment, const VectorView& y,
                                       std::vector<Index> rows) const {
  const auto in_arm_0 = [&](Index i) { return (treatment[i] == 1) == swapped; };
  const Index controls = std::stable_partition(rows.begin(), rows.end(), in_arm_0) - rows.begin();
  Observations data{covariates(Matrix(x(rows, Eigen::all))), y(rows),
                    Vector::Ones(static_cast<Index>(rows.size())), controls};
  for (int arm = 0; arm < 2 && !binary; ++arm) {
    auto own = data.y.segment(data.start(arm), data.count(arm)).array();
    own = (own - outcome_centre[arm]) / outcome_scale;
  }
  return data;
}

}  // namespace causalgp
