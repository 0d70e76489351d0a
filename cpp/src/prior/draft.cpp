#include "prior/draft.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "prior/prior.hpp"

namespace causalgp {

Draft make_draft(const Data& data, const Likelihood& likelihood, Findings findings, Index covariates,
                 const std::vector<Index>& arm_rows) {
  WorkingProblem problem = problem_at(data, likelihood, findings.regression);
  const bool gaussian = likelihood.is_gaussian();
  const double noise = gaussian ? std::sqrt(problem.dispersion.mean())
                                : std::min(prior::kLinkNoise, std::sqrt(data.weight.sum() / problem.weight.sum()));
  const auto fewest = static_cast<double>(*std::min_element(arm_rows.begin(), arm_rows.end()));
  const double missable =
      noise * std::pow(prior::kRowsOfUnitMissable / std::max(fewest, prior::kFewestMissableRows), prior::kMissableDecay);
  return {std::move(findings), std::move(problem), covariates, std::accumulate(arm_rows.begin(), arm_rows.end(), Index{0}),
          gaussian ? 1 : prior::kLinkSignal, noise, missable};
}

Index waves_for(Index rows) {
  return static_cast<Index>(std::clamp(prior::knob("waves", 0.8) * std::cbrt(static_cast<double>(rows)), 4.0, prior::knob("most_waves", 16)));
}

}  // namespace causalgp
