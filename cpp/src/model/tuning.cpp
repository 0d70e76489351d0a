#include "model/tuning.hpp"

#include <algorithm>
#include <utility>

#include "linalg/dense.hpp"

namespace causalgp {
namespace {

constexpr Criterion kEvidence{1, 0, 1};
constexpr Criterion kRisk{0, 1, 1};
constexpr Criterion kBlend{1, 0.25, 1};
constexpr double kTolerance = 0.3;
constexpr int kProbitStages = 2;

void descend(Objective& objective, int budget, const Options& options, Minimum& minimum) {
  Minimum next = options.optimizer ? options.optimizer(objective, minimum.theta)
                                   : minimize(objective, minimum.theta, {std::max(budget, 1), kTolerance});
  next.history.insert(next.history.begin(), minimum.history.begin(), minimum.history.end());
  minimum = std::move(next);
}

}  // namespace

Tuned tune(const Covariance& prior, const Evidence& evidence, const std::vector<std::vector<Index>>& blocks,
           const Options& options) {
  const int usual_budget = options.kernel == "auto" ? 30 : 60;
  const int budget = options.max_evaluations > 0 ? options.max_evaluations : usual_budget;
  std::vector<Evidence> parts;
  std::vector<Observations> data;
  data.reserve(blocks.size());
  for (const std::vector<Index>& rows : blocks) data.push_back(parts.emplace_back(evidence.take(rows)).data);
  const bool on_risk = options.objective == Tuning::kRisk;
  Objective objective(prior, std::move(data), on_risk ? kRisk : kEvidence);

  Tuned tuned{{prior.initial_theta(), {}}, 1, {}};
  const int stages = evidence.binary() ? kProbitStages : 1;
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
  const Evaluation at = objective(tuned.minimum.theta, true);
  if (options.objective == Tuning::kAuto) {
    // The blend's minimum is so near the evidence's that one Newton-like step covers most of the way.
    Objective blend(prior, std::move(objective.blocks()), kBlend);
    tuned.minimum.theta = minimize(blend, tuned.minimum.theta, {2}).theta;
  }
  if (on_risk && !evidence.binary()) tuned.scale = at.scale;
  Matrix information = at.information / (2 * tuned.scale);
  tuned.theta_precision = information;
  // The ridge stands for the curvature that a log scale gains as soon as it leaves a flat region.
  tuned.theta_precision.diagonal().array() += prior.penalty(tuned.minimum.theta).curvature.array() + 0.5;
  solve_cholesky(jittered_cholesky(tuned.theta_precision), information);
  tuned.freedom = information.trace();
  return tuned;
}

}  // namespace causalgp
