#include "prior/draft.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "prior/prior.hpp"
#include "search/additive_draft.hpp"
#include "search/dictionary.hpp"

namespace causalgp {

Draft make_draft(const Data& data, const Likelihood& likelihood, Findings findings, Index covariates,
                 const std::vector<Index>& arm_rows) {
  WorkingProblem problem = problem_at(data, likelihood, findings.regression);
  const bool gaussian = likelihood.is_gaussian();
  const double noise = gaussian
                           ? std::sqrt(problem.dispersion.mean())
                           : std::min(prior::kLinkNoise, std::sqrt(data.weight.sum() / problem.weight.sum()));
  const auto fewest = static_cast<double>(*std::min_element(arm_rows.begin(), arm_rows.end()));
  const double missable =
      noise * std::pow(prior::kRowsOfUnitMissable / std::max(fewest, prior::kFewestMissableRows),
                       prior::kMissableDecay);
  constexpr Index kMostColumns = 100;
  std::vector<Index> columns = relevant_columns(data, problem, findings.regression, covariates, kMostColumns);
  return {std::move(findings),
          std::move(problem),
          covariates,
          std::accumulate(arm_rows.begin(), arm_rows.end(), Index{0}),
          gaussian ? 1 : prior::kLinkSignal,
          noise,
          missable,
          std::move(columns)};
}

void find_pairs(const Data& data, const Likelihood& likelihood, double leniency, Draft& draft) {
  constexpr Index kMostRows = 12000;
  const Data sample = data.sample(kMostRows);
  const AdditiveDraft additive(sample, problem_at(sample, likelihood, draft.findings.regression),
                               draft.columns, draft.signal);
  for (const ColumnPair& pair : additive.interacting_pairs(leniency)) {
    if (std::find(draft.pairs.begin(), draft.pairs.end(), pair) == draft.pairs.end())
      draft.pairs.push_back(pair);
  }
}

Index waves_for(Index rows) {
  constexpr double kPerCubeRoot = 0.8;
  constexpr double kFewest = 4;
  constexpr double kMost = 16;
  return static_cast<Index>(std::clamp(kPerCubeRoot * std::cbrt(static_cast<double>(rows)), kFewest, kMost));
}

}  // namespace causalgp
