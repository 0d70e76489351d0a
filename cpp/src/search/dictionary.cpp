#include "search/dictionary.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "indices.hpp"
#include "linalg/dense.hpp"
#include "prior/prior.hpp"

namespace causalgp {
namespace {

// A hinge's derivative in its knot is a step.
std::vector<Factor> refinements(const Factor& factor, bool sharpen) {
  constexpr double kShiftWidth = 0.04;
  constexpr double kSharpWidth = 0.02;
  constexpr double kPiece = 0.3;
  if (factor.shape == Factor::Shape::kRise)
    return {{factor.column, Factor::Shape::kAbove, factor.knot, kShiftWidth}};
  if (factor.shape == Factor::Shape::kFall)
    return {{factor.column, Factor::Shape::kBelow, factor.knot, kShiftWidth}};
  std::vector<Factor> pieces;
  for (int place = -2; place <= 2 && sharpen && factor.width > 0 && factor.width <= kSharpWidth; ++place)
    pieces.push_back(
        {factor.column, factor.shape, factor.knot + (place * kPiece * factor.width), kPiece * factor.width});
  return pieces;
}

}  // namespace

bool is_plain_product(const Regressor& regressor) {
  const auto is_line = [](const Factor& factor) { return factor.shape == Factor::Shape::kLine; };
  return regressor.direction == kShared && regressor.term.size() == 2 &&
         std::all_of(regressor.term.begin(), regressor.term.end(), is_line);
}

std::vector<Regressor> likeliest_products(const Data& data, const WorkingProblem& problem,
                                          const std::vector<Index>& columns, Index count) {
  const Matrix x = data.x(Eigen::indexing::all, columns);
  const Matrix squares = problem.weight.cwiseSqrt().asDiagonal() * x.cwiseAbs2();
  const Matrix score =
      inner_product(x, Matrix(problem.weight.cwiseProduct(problem.residual()).asDiagonal() * x));
  const Matrix mean = inner_product(x, Matrix(problem.weight.asDiagonal() * x));
  const Matrix total = inner_product(squares, squares);
  Matrix gain = score.array().square() / (total.array() - mean.array().square() / problem.weight.sum() + 1);
  gain.triangularView<Eigen::StrictlyUpper>().setZero();
  std::vector<Regressor> pairs;
  for (const Index entry : leading(gain.reshaped(), count)) {
    if (gain.reshaped()[entry] <= 1e-9) break;
    pairs.push_back({with_factor({{columns[entry % x.cols()]}}, {columns[entry / x.cols()]})});
  }
  return pairs;
}

std::vector<Regressor> dictionary_of(const Findings& findings, const std::vector<Regressor>& extra,
                                     bool sharpen) {
  std::vector<Regressor> dictionary;
  std::set<std::pair<Term, Index>> seen;
  const auto add = [&](const std::vector<Regressor>& regressors) {
    for (const Regressor& regressor : regressors) {
      if (!regressor.term.empty() && seen.emplace(regressor.term, regressor.direction).second)
        dictionary.push_back(regressor);
    }
  };
  add(findings.regression.regressors);
  for (const std::vector<Regressor>& rival : findings.rivals) add(rival);
  add(findings.runners_up);
  add(extra);
  for (const Regressor& regressor : findings.regression.regressors) {
    for (std::size_t i = 0; i < regressor.term.size(); ++i) {
      for (const Factor& factor : refinements(regressor.term[i], sharpen)) {
        Regressor refined{regressor.term, regressor.direction, 0,
                          prior::kRefinementCost + prior::kSlabCredit};
        refined.term[i] = factor;
        add({refined});
      }
    }
  }
  return dictionary;
}

std::vector<Index> relevant_columns(const Data& data, const WorkingProblem& problem,
                                    const Regression& regression, Index covariates, Index count) {
  constexpr double kInTerm = 1e6;
  const Vector pull = problem.weight.cwiseProduct(problem.residual());
  Vector relevance = Vector::Zero(covariates);
  for (Index c = 0; c < covariates; ++c) {
    for (Index arm = 0; arm < data.arms(); ++arm) {
      const auto column = data.of_arm(arm, data.x).col(c);
      const Vector centred = column.array() - column.mean();
      relevance[c] += std::pow(centred.dot(data.of_arm(arm, pull)), 2) /
                      (data.of_arm(arm, problem.weight).dot(centred.cwiseAbs2()) + 1e-9);
    }
  }
  // The columns come in order of their correlation with the outcome, which settles these ties.
  for (const Regressor& regressor : regression.regressors) {
    for (const Factor& factor : regressor.term) {
      if (factor.column < covariates) relevance[factor.column] = kInTerm;
    }
  }
  return leading((relevance * kInTerm).array().round(), count);
}

ScaledTerm bounded_term(const Data& data, const Term& term, const VectorView& direction) {
  const Vector values = term_values(term, data.x);
  // Its size where it is large, unless a few wild rows make that far more than its size where it is not 0.
  constexpr double kMostPeak = 3;
  const double squares = values.squaredNorm() + 1e-12;
  const double size =
      std::min(std::sqrt((values.cwiseAbs2().squaredNorm() + 1e-12) / squares),
               kMostPeak * std::sqrt(squares / (static_cast<double>((values.array() != 0).count()) + 1e-12)));
  ScaledTerm bounded{term, 1 / size, HUGE_VAL, -HUGE_VAL};
  for (Index arm = 0; arm < data.arms(); ++arm) {
    if (direction[arm] == 0) continue;
    bounded.lowest = std::min(bounded.lowest, data.of_arm(arm, values).minCoeff());
    bounded.highest = std::max(bounded.highest, data.of_arm(arm, values).maxCoeff());
  }
  const double margin = prior::kTermReach * (bounded.highest - bounded.lowest);
  bounded.lowest -= margin;
  bounded.highest += margin;
  return bounded;
}

}  // namespace causalgp
