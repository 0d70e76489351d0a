#include "exact/exact_fit.hpp"

#include <algorithm>
#include <utility>

#include "belief/mixture.hpp"
#include "exact/covariances.hpp"
#include "exact/exact_belief.hpp"
#include "likelihood/site_loop.hpp"
#include "linalg/dense.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

// With nearly as many hyperparameters to tune as rows, the evidence explains the noise away, so the noise is
// drawn back to the draft's. The pull is of second order in their share, since intervals hold the first.
void restore_noise(const Covariance& prior, const Vector& drafted, Index rows, Tuned& tuned) {
  const double share = std::min(1.0, tuned.freedom / static_cast<double>(rows));
  const Pair lost = (drafted - prior.noise(tuned.minimum.theta)).cwiseMax(0.0);
  auto log_sds = tuned.minimum.theta.tail(2).array();
  log_sds = ((2 * log_sds).exp() + share * share * lost.array()).log() / 2;
}

}  // namespace

struct ExactFit::Solved {
  std::shared_ptr<const ExactPosterior> posterior;
  bool converged = true;
};

ExactFit::ExactFit(const Data& data, std::shared_ptr<const Likelihood> likelihood, const Plan& plan,
                   const Draft& draft, const Options& options)
    : likelihood_(std::move(likelihood)),
      start_(draft.findings.regression),
      dispersion_(draft.problem.dispersion) {
  constexpr Index kMostTuningRows = 4000;
  constexpr TuningEffort kEffort{1000, 100, 0.1};
  const bool learn_noise = likelihood_->is_gaussian();
  const Data sample = data.sample(kMostTuningRows);
  const Observations rows = observations_of(sample, problem_at(sample, *likelihood_, start_), learn_noise);
  for (const Structure& structure : plan.structures)
    members_.push_back({structure, make_covariance(structure, rows, draft.covariates, draft, learn_noise)});
  const auto count = static_cast<Index>(members_.size());
  std::vector<Solved> solved(count);
  // A caller's optimiser runs on the fitting thread.
  parallel_chunks(count, options.optimizer ? count : 1, [&](Index first, Index size) {
    for (Index j = first; j < first + size; ++j) {
      members_[j].tuned = tune(members_[j].prior, rows, options, kEffort);
      if (learn_noise && options.objective != Tuning::kRisk)
        restore_noise(members_[j].prior, dispersion_, rows.rows(), members_[j].tuned);
      solved[j] = solve(members_[j], data);
    }
  });
  if (count > 1) {
    // By each row's latent value as predicted from the others.
    Matrix predicted(data.rows(), count);
    Vector optimism(count);
    for (Index j = 0; j < count; ++j) {
      predicted.col(j) = solved[j].posterior->data().y - solved[j].posterior->leave_one_out().col(0);
      optimism[j] =
          members_[j].tuned.freedom + (members_[j].structure.has(Part::kTerms) ? draft.findings.optimism : 0);
    }
    const Vector centre = predicted.rowwise().mean();
    const WorkingProblem problem =
        working_problem(*likelihood_, data, sites_at(*likelihood_, data, 0, centre), centre, 0);
    const Matrix weighted = problem.weight.asDiagonal() * predicted;
    const Vector weights =
        stacking_weights(inner_product(weighted, predicted), weighted.transpose() * problem.target, optimism);
    for (Index j = 0; j < count; ++j) members_[j].weight = weights[j];
  }
  fitted_ = averaged(solved);
}

Fitted ExactFit::conditioned_on(const Data& data) const {
  std::vector<Solved> solved(members_.size());
  for (std::size_t j = 0; j < solved.size(); ++j) {
    if (members_[j].weight > 0) solved[j] = solve(members_[j], data);
  }
  return averaged(solved);
}

ExactFit::Solved ExactFit::solve(const Member& member, const Data& data) const {
  const bool gaussian = likelihood_->is_gaussian();
  Solved solved;
  SiteLoop loop(start_.values(data));
  while (loop.is_running()) {
    const Sites sites = sites_at(*likelihood_, data, 0, loop.position());
    Vector log_density(data.arms());
    for (Index arm = 0; arm < data.arms(); ++arm)
      log_density[arm] = data.of_arm(arm, sites.log_density).sum();
    loop.advance(log_density, [&]() -> SiteLoop::Proposal {
      WorkingProblem problem = working_problem(*likelihood_, data, sites, loop.position(), 0);
      problem.weight = sites.precision.cwiseQuotient(data.by_row(dispersion_));
      problem.dispersion = dispersion_;
      solved.posterior = std::make_shared<ExactPosterior>(member.prior, member.tuned.minimum.theta,
                                                          observations_of(data, problem, gaussian),
                                                          member.tuned.scale, member.tuned.theta_precision);
      const Vector step = solved.posterior->fitted() - loop.position();
      const double length = problem.weight.dot(step.cwiseAbs2());
      return {loop.position() + step,
              problem.weight.dot(step.cwiseProduct(problem.residual())) - (length / 2), length,
              dispersion_.cwiseInverse(), gaussian ? SiteLoop::End::kNow : SiteLoop::End::kIfShort};
    });
  }
  solved.converged = loop.converged();
  return solved;
}

Fitted ExactFit::averaged(const std::vector<Solved>& solved) const {
  Fitted fitted{nullptr, {}, {0 * dispersion_}};
  FitSummary& summary = fitted.summary;
  std::vector<std::shared_ptr<const Belief>> beliefs;
  for (std::size_t j = 0; j < members_.size(); ++j) {
    const Member& member = members_[j];
    if (member.weight == 0) continue;
    beliefs.push_back(make_exact_belief(solved[j].posterior));
    summary.structures.push_back(member.structure.name());
    summary.weights.push_back(member.weight);
    summary.converged = summary.converged && member.tuned.minimum.converged && solved[j].converged;
    summary.jitter = std::max(summary.jitter, solved[j].posterior->jitter());
    const Pair noise = member.prior.noise(member.tuned.minimum.theta);
    for (Index arm = 0; arm < 2; ++arm)
      fitted.variances.dispersion[arm] += member.weight * member.tuned.scale * noise[arm];
  }
  if (!likelihood_->is_gaussian()) fitted.variances.dispersion = dispersion_;
  if (members_.size() == 1) summary.history = members_[0].tuned.minimum.history;
  fitted.belief = make_mixture(
      std::move(beliefs), Vector::Map(summary.weights.data(), static_cast<Index>(summary.weights.size())));
  return fitted;
}

}  // namespace causalgp
