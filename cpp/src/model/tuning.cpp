#include "model/tuning.hpp"

#include <algorithm>
#include <utility>

#include "knob.hpp"
#include "linalg/dense.hpp"

namespace causalgp {
namespace {

constexpr Criterion kEvidence{1, 0, 1};
constexpr Criterion kRisk{0, 1, 1};
constexpr int kSiteUpdates = 2;

void descend(Objective& objective, int budget, const Options& options, Minimum& minimum) {
  Minimum next = options.optimizer ? options.optimizer(objective, minimum.theta)
                                   : minimize(objective, minimum.theta, {std::max(budget, 1), knob("TOL", 0.1)});
  next.history.insert(next.history.begin(), minimum.history.begin(), minimum.history.end());
  minimum = std::move(next);
}

}  // namespace

Tuned tune(const Covariance& prior, const Evidence& evidence, const std::vector<std::vector<Index>>& blocks,
           const Options& options) {
  const int kDefaultBudget = static_cast<int>(knob("EVALS", options.kernel == "auto" ? 30 : 60));
  const int budget = options.max_evaluations > 0 ? options.max_evaluations : kDefaultBudget;
  std::vector<Evidence> parts;
  std::vector<Observations> data;
  for (const std::vector<Index>& rows : blocks) data.push_back(parts.emplace_back(evidence.take(rows)).data);
  const bool on_risk = options.objective == Tuning::kRisk;
  Objective objective(prior, std::move(data), on_risk ? kRisk : kEvidence);

  Tuned tuned{{prior.initial_theta(), {}}, 1, {}};
  const int stages = evidence.binary() ? kSiteUpdates : 1;
  for (int stage = 0; stage < stages; ++stage) {
    if (stage > 0) {
      const Evaluation at = objective(tuned.minimum.theta);
      for (std::size_t b = 0, start = 0; b < parts.size(); start += blocks[b++].size()) {
        const auto rows = Eigen::seqN(start, blocks[b].size());
        parts[b].update_sites(Vector(at.residual(rows)), Vector(at.residual_variance(rows)));
        objective.blocks()[b] = parts[b].data;
      }
    }
    descend(objective, budget / stages, options, tuned.minimum);
  }
  if (options.objective == Tuning::kAuto && knob("POLISH", 0) > 0) {
    Objective blend(prior, objective.blocks(), {1, knob("BLEND", 0.25), 1});
    descend(blend, static_cast<int>(knob("POLISH", 0)), options, tuned.minimum);
  }

  const Evaluation at = objective(tuned.minimum.theta, true);
  if (on_risk && !evidence.binary()) tuned.scale = at.scale;
  Matrix information = at.information / (2 * tuned.scale);
  tuned.theta_precision = knob("H_SCALE", 1) * information;
  // The ridge stands for the curvature that a log scale gains as soon as it leaves a flat region.
  tuned.theta_precision.diagonal().array() += prior.penalty(tuned.minimum.theta).curvature.array() + knob("H_RIDGE", 0.5);
  solve_cholesky(jittered_cholesky(tuned.theta_precision), information);
  tuned.freedom = information.trace();
  return tuned;
}

}  // namespace causalgp
