#include "exact/covariances.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "kernels/features.hpp"
#include "linalg/dense.hpp"
#include "prior/prior.hpp"
#include "search/dictionary.hpp"

namespace causalgp {
namespace {

PairMatrix pattern_of(Index direction) {
  const Pair acts = plain_directions(2).col(direction);
  return acts * acts.transpose();
}

// Each arm's root mean square. A few rows of the overall size steady the estimate in a small arm.
Pair arm_sizes(const Vector& values, const Observations& rows) {
  constexpr double kSteadyingRows = 5;
  constexpr double kLeast = 0.003;
  Pair sizes;
  for (int arm = 0; arm < 2; ++arm) {
    const double sum = values.segment(rows.start(arm), rows.count(arm)).squaredNorm() +
                       (kSteadyingRows * values.squaredNorm() / static_cast<double>(values.size()));
    sizes[arm] = kLeast + std::sqrt(sum / (static_cast<double>(rows.count(arm)) + kSteadyingRows));
  }
  return sizes;
}

// The levels, the score's line and the terms found, by direction.
std::vector<Component> term_components(const Structure& structure, const Observations& rows,
                                       const Draft& draft) {
  std::array<std::vector<ScaledTerm>, 3> terms;
  terms[structure.has(Part::kSeparate) ? own_direction(0) : kShared].push_back({{}, prior::kLevelSd});
  terms[own_direction(1)].push_back({{}, prior::kLevelSd});
  if (structure.has(Part::kPropensity))
    terms[kShared].push_back({{{draft.covariates}}, prior::kScoreSd * draft.noise});
  if (structure.has(Part::kTerms)) {
    const Regression& found = draft.findings.regression;
    const Data data = Data::plain(rows.x, rows.y, {rows.controls, rows.rows()});
    for (const Regressor& regressor : found.regressors) {
      if (regressor.term.empty()) continue;
      terms[regressor.direction].push_back(
          bounded_term(data, regressor.term, found.directions.col(regressor.direction)));
      terms[regressor.direction].back().scale *= draft.signal;
    }
  }
  std::vector<Component> components;
  for (const Index direction : {own_direction(0), own_direction(1), kShared}) {
    if (!terms[direction].empty())
      components.push_back(
          {{pattern_of(direction), {}}, make_kernel("bounded_terms", terms_settings(terms[direction]))});
  }
  return components;
}

}  // namespace

Observations observations_of(const Data& data, const WorkingProblem& problem, bool learn_noise) {
  constexpr double kLeastWeight = 1e-8;
  const Vector weight =
      learn_noise ? Vector(problem.weight.cwiseProduct(data.by_row(problem.dispersion))) : problem.weight;
  return {data.x, problem.target, weight.cwiseMax(kLeastWeight).cwiseInverse(), data.count(0)};
}

double share_of(const Structure& structure, Part part) {
  if (structure.has(Part::kTerms)) return prior::kAfterTerms;
  const auto first = std::find_if(structure.parts.begin(), structure.parts.end(),
                                  [](Part one) { return one <= Part::kEffect; });
  return first != structure.parts.end() && *first == part ? 1 : prior::kAfterOthers;
}

Vector ridge_slopes(Matrix x, const Vector& y, const Vector& weight, const std::vector<Index>& ends) {
  for (std::size_t arm = 0; arm < ends.size(); ++arm) {
    const Index start = arm == 0 ? 0 : ends[arm - 1];
    auto own = x.middleRows(start, ends[arm] - start);
    const Vector share = weight.segment(start, own.rows()).array() + 1e-100;
    own.rowwise() -= (share.transpose() * own / share.sum()).eval();
  }
  const Vector root = (weight / weight.mean()).cwiseSqrt();
  x = root.asDiagonal() * x;
  Matrix gram = Matrix::Identity(x.cols(), x.cols()) * static_cast<double>(x.cols());
  add_gram(1, x, Op::kTransposed, gram);
  Vector slopes = x.transpose() * root.cwiseProduct(y);
  solve_cholesky(jittered_cholesky(std::move(gram)), slopes);
  return slopes;
}

Covariance make_covariance(const Structure& structure, const Observations& rows, Index columns,
                           const Draft& draft, bool learn_noise) {
  constexpr double kAlike = 0.9;  // The arms' correlation, to start with.
  constexpr double kIndexInverseLength = 0.4;
  constexpr double kIndexReach = 3;  // A long length scale needs a large amplitude.
  const Vector slopes =
      ridge_slopes(rows.x.leftCols(columns), rows.y, rows.noise.cwiseInverse(), {rows.controls, rows.rows()});
  const Pair outcome_sd = learn_noise ? arm_sizes(rows.y, rows) : Pair::Constant(draft.signal);
  const Vector lengths =
      Vector::Constant(columns, std::log(0.5 / std::sqrt(static_cast<double>(columns) + 4)));

  std::vector<Component> components = term_components(structure, rows, draft);
  for (const Part part : structure.parts) {
    const double share = share_of(structure, part);
    if (part == Part::kLmc) {
      // Each kernel starts nearly all in one arm, as in the paper's eq. 12.
      for (const Pair& lean : {Pair(1, 0.3), Pair(0.3, 1)})
        components.push_back(
            {Coupling::free(outcome_sd.cwiseProduct(lean), 0.5), make_kernel("rbf", lengths)});
    } else if (part == Part::kSeparate) {
      for (Index arm = 0; arm < 2; ++arm) {
        components.push_back(
            {{pattern_of(own_direction(arm)), Vector::Constant(1, std::log(outcome_sd[arm]))},
             make_kernel("rbf", lengths)});
      }
    } else if (is_radial(part)) {
      components.push_back({Coupling::free(share * outcome_sd, kAlike), make_kernel(name_of(part), lengths)});
    } else if (part == Part::kIndex) {
      Vector start(columns + 1);
      start << std::log(kIndexInverseLength), (slopes.array() + 1e-9).matrix().normalized();
      components.push_back(
          {Coupling::free(share * kIndexReach * outcome_sd, kAlike), make_kernel("index", start)});
    } else if (part == Part::kAdditive) {
      const Index seen = columns + (structure.has(Part::kPropensity) ? 1 : 0);
      const double amplitude = share * prior::kAdditiveSd * outcome_sd.minCoeff();
      components.push_back(
          {{pattern_of(kShared), Vector::Zero(1)},
           make_kernel("additive", additive_settings(rows.x.leftCols(seen), waves_for(draft.rows), amplitude,
                                                     prior::kSharedTail))});
    } else if (part == Part::kPairs && !draft.pairs.empty()) {
      components.push_back({{pattern_of(kShared), {}},
                            make_kernel("wave_pairs", wave_pairs_settings(rows.x, draft.pairs,
                                                                          prior::kPairSd * draft.noise))});
    } else if (part == Part::kEffect) {
      const double amplitude = prior::kEffectSd * draft.missable;
      components.push_back(
          {{pattern_of(own_direction(1)), Vector::Zero(1)},
           make_kernel("additive", additive_settings(rows.x.leftCols(columns), waves_for(draft.rows),
                                                     amplitude, prior::kEffectTail))});
    }
  }
  if (!learn_noise) return {std::move(components), {}};
  Vector residual = rows.y - rows.x.leftCols(columns) * slopes;
  for (int arm = 0; arm < 2; ++arm) {
    auto own = residual.segment(rows.start(arm), rows.count(arm));
    own.array() -= own.mean();
  }
  const Pair noise_sd =
      structure.has(Part::kTerms) ? Pair(draft.problem.dispersion.cwiseSqrt()) : arm_sizes(residual, rows);
  return {std::move(components), noise_sd.array().log()};
}

}  // namespace causalgp
