#include "model/tuning.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "knob.hpp"
#include "linalg/dense.hpp"
#include "model/averaging.hpp"
#include "model/likelihood.hpp"
#include "model/sampling.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

constexpr Criterion kEvidence{1, 0, 1};
constexpr Criterion kRisk{0, 1, 1};
constexpr Criterion kBlend{1, 0.25, 1};

class Tuner {
 public:
  Tuner(TuningTask& task, const Options& options) : task_(task), options_(options) {}

  void run() {
    const Criterion criterion = options_.objective == Tuning::kRisk ? kRisk : kEvidence;
    const int budget = options_.max_evaluations > 0 ? options_.max_evaluations
                       : options_.optimizer         ? 60
                                                    : static_cast<int>(knob("EVALS", 30));
    const bool binary = !task_.labels.empty();
    if (binary) {
      for (int stage = 0; stage < 3; ++stage) {
        descend(criterion, std::max(1, budget / 3));
        update_sites();
      }
    }
    descend(criterion, binary ? 1 : budget);
    if (task_.learn_noise_profile && !binary && update_noise()) descend(criterion, std::max(1, budget / 3));
    drop_weightless();
    if (options_.objective == Tuning::kAuto && knob("POLISH", 0) > 0) descend(kBlend, static_cast<int>(knob("POLISH", 0)));
  }

 private:
  void descend(const Criterion& criterion, int budget) {
    const auto descend_one = [&](Index i) {
      Candidate& candidate = task_.candidates[i];
      Objective objective(candidate.prior, task_.blocks, criterion);
      Minimum& minimum = candidate.minimum;
      const Vector start = minimum.history.empty() ? candidate.prior.initial_theta() : minimum.theta;
      if (budget > 1 || minimum.history.empty()) {
        Minimum next = options_.optimizer ? options_.optimizer(objective, start)
                                          : minimize(objective, start, {budget, knob("TOL", 0.1)});
        next.history.insert(next.history.begin(), minimum.history.begin(), minimum.history.end());
        minimum = std::move(next);
      }
      candidate.evaluation = objective(minimum.theta, true);
      if (criterion.evidence > 0) candidate.evaluation.scale = 1;
    };
    const auto count = static_cast<Index>(task_.candidates.size());
    if (options_.optimizer) {
      for (Index i = 0; i < count; ++i) descend_one(i);
    } else {
      parallel_for(count, descend_one);
    }
    weigh();
  }

  // Takes values that run block after block, and gives them as the outcomes of all the blocks joined.
  Observations joined_with(const Vector& values) const {
    std::vector<Observations> blocks = task_.blocks;
    Index at = 0;
    for (Observations& block : blocks) {
      block.y = values.segment(at, block.rows());
      at += block.rows();
    }
    return join_blocks(blocks);
  }

  void weigh() {
    const Observations joined = join_blocks(task_.blocks);
    Matrix residuals(joined.rows(), static_cast<Index>(task_.candidates.size()));
    Vector optimism(residuals.cols());
    for (Index j = 0; j < residuals.cols(); ++j) {
      Candidate& candidate = task_.candidates[j];
      Matrix information = candidate.evaluation.information / (2 * candidate.evaluation.scale);
      const Vector curvature = candidate.prior.penalty(candidate.minimum.theta).curvature.array() + knob("H_RIDGE", 0.5);
      candidate.theta_precision = knob("H_SCALE", 1) * information;
      candidate.theta_precision.diagonal() += curvature;
      // Each hyperparameter that the data determine flatters the residuals by about a nat.
      solve_cholesky(jittered_cholesky(candidate.theta_precision), information);
      optimism[j] = knob("H_OPT", 1) * information.trace() + candidate.search_optimism;
      residuals.col(j) = joined_with(candidate.evaluation.residual).y;
    }
    const Vector weights = averaging_weights(residuals, joined, optimism, !task_.labels.empty());
    for (Index j = 0; j < weights.size(); ++j) task_.candidates[j].weight = weights[j];
    if (knob("DEBUG", 0) > 0) for (Index j = 0; j < weights.size(); ++j) { auto& c = task_.candidates[j];
      std::fprintf(stderr, "%s w=%.2f opt=%.1f/%.1f evals=%zu val=%.1f rmse=%.4f\n", c.structure.c_str(), c.weight, optimism[j], c.search_optimism, c.minimum.history.size(), c.evaluation.value, std::sqrt(residuals.col(j).squaredNorm() / residuals.rows())); }
  }

  Vector averaged(Vector Evaluation::* part) const {
    Vector sum = Vector::Zero((task_.candidates[0].evaluation.*part).size());
    for (const Candidate& candidate : task_.candidates) sum += candidate.weight * candidate.evaluation.*part;
    return sum;
  }

  // The structures share one set of sites, from their average's leave-one-out beliefs.
  void update_sites() {
    const Vector residual = averaged(&Evaluation::residual);
    const Vector variance = averaged(&Evaluation::residual_variance);
    Index at = 0;
    for (std::size_t b = 0; b < task_.blocks.size(); ++b) {
      Observations& block = task_.blocks[b];
      set_probit_sites(task_.labels[b], task_.probit_offset, Vector(block.y - residual.segment(at, block.rows())),
                       Vector(variance.segment(at, block.rows()) - block.noise), block);
      at += block.rows();
    }
  }

  bool update_noise() {
    const Vector standardised =
        averaged(&Evaluation::residual).cwiseQuotient(averaged(&Evaluation::residual_variance).cwiseSqrt());
    task_.noise_profile = fit_noise_profile(joined_with(standardised), task_.blocks[0].x.cols() - 1);
    for (Observations& block : task_.blocks) apply_noise_profile(task_.noise_profile, block);
    return !task_.noise_profile.empty();
  }

  void drop_weightless() {
    std::vector<Candidate>& all = task_.candidates;
    const double least = 0.1 / static_cast<double>(all.size());
    all.erase(std::remove_if(all.begin(), all.end(), [&](const Candidate& c) { return c.weight < least; }), all.end());
    weigh();
  }

  TuningTask& task_;
  const Options& options_;
};

}  // namespace

void tune(TuningTask& task, const Options& options) { Tuner(task, options).run(); }

}  // namespace causalgp
