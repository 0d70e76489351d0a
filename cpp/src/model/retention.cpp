#include "model/retention.hpp"

#include <algorithm>
#include <cmath>

#include "prior/prior.hpp"
#include "search/term_search.hpp"

namespace causalgp {
namespace {

// From the middle of each period to that of the next, starting at 0.
Vector spans_of(const Likelihood& likelihood) {
  Vector spans = likelihood.period_lengths() / 2;
  spans.tail(spans.size() - 1) += Vector(spans.head(spans.size() - 1));
  return spans;
}

std::optional<Regression> fit_censoring(Data data, const Likelihood& likelihood) {
  const Vector spans = spans_of(likelihood);
  for (Index i = 0; i < data.rows(); ++i) {
    const double censored = 1 - data.y.row(i).sum();
    double left = data.exposure.row(i).sum();
    for (Index p = 0; p < spans.size(); ++p) {
      data.y(i, p) = left >= 0 && left < spans[p] ? censored : 0;
      data.exposure(i, p) = std::clamp(left, 1e-3 * spans[p] * data.y(i, p), spans[p]);
      left -= spans[p];
    }
  }
  if (data.y.isZero(0)) return std::nullopt;
  const double level = std::log(data.y.sum() / data.exposure.sum());
  data.offset.setConstant(level);
  Regression found =
      search_terms(data, likelihood, {data.x.cols(), prior::kScoreTermCost, 2, 0, kQuickRounds}).regression;
  found.baseline.array() += level;
  return found;
}

// A row's own exposure will not do, since an event may have ended it.
std::optional<Regression> fit_exposure(const Data& data) {
  if (data.exposure.isOnes()) return std::nullopt;
  return search_amounts(data, data.exposure, {data.x.cols(), prior::kScoreTermCost, 2, 0, kQuickRounds});
}

}  // namespace

std::optional<Regression> fit_retention(const Data& data, const Likelihood& likelihood) {
  constexpr Index kMostRows = 8000;
  if (likelihood.period_lengths().size() > 0) return fit_censoring(data.sample(kMostRows), likelihood);
  return fit_exposure(data.sample(kMostRows));
}

Matrix retention_of(const std::optional<Regression>& retention, const Likelihood& likelihood,
                    const Data& data) {
  constexpr double kFarthest = 30;
  if (!retention) return Matrix::Ones(data.rows(), data.periods());
  Matrix spent = retention->with_baseline(data, retention->values(data)).array().min(kFarthest).exp();
  if (likelihood.period_lengths().size() == 0) return spent;
  spent *= spans_of(likelihood).asDiagonal();
  for (Index p = 1; p < spent.cols(); ++p) spent.col(p) += spent.col(p - 1);
  return (-spent.array()).exp();
}

}  // namespace causalgp
