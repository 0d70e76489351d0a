#include "exact/tuning.hpp"

#include <utility>

#include "linalg/dense.hpp"

namespace causalgp {
namespace {

// The rows are in random order within each arm, so dealing them gives each block its part of both.
std::vector<Observations> deal_blocks(const Observations& rows, Index block_rows) {
  std::vector<std::vector<Index>> hands((rows.rows() + block_rows - 1) / block_rows);
  for (Index i = 0; i < rows.rows(); ++i) hands[i % hands.size()].push_back(i);
  std::vector<Observations> blocks;
  blocks.reserve(hands.size());
  for (const std::vector<Index>& hand : hands) blocks.push_back(rows.take(hand));
  return blocks;
}

}  // namespace

Tuned tune(const Covariance& prior, const Observations& rows, const Options& options,
           const TuningEffort& effort) {
  // It stands for the curvature that a log scale gains as soon as it leaves a flat region.
  constexpr double kRidge = 0.5;
  const bool on_risk = options.objective == Tuning::kRisk;
  Objective objective(prior, deal_blocks(rows, effort.block_rows),
                      on_risk ? Criterion{0, 1, 1} : Criterion{1, 0, 1});
  const int budget = options.max_evaluations > 0 ? options.max_evaluations : effort.evaluations;
  Tuned tuned{options.optimizer ? options.optimizer(objective, prior.initial_theta())
                                : minimize(objective, prior.initial_theta(), {budget, effort.tolerance}),
              1,
              {}};
  const Evaluation at = objective(tuned.minimum.theta, true);
  if (on_risk && prior.initial_log_noise().size() > 0) tuned.scale = at.scale;
  Matrix information = at.information / (2 * tuned.scale);
  tuned.theta_precision = information;
  tuned.theta_precision.diagonal().array() += prior.penalty(tuned.minimum.theta).curvature.array() + kRidge;
  solve_cholesky(jittered_cholesky(tuned.theta_precision), information);
  tuned.freedom = information.trace();
  return tuned;
}

}  // namespace causalgp
