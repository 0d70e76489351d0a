#include "model/members.hpp"

#include <algorithm>
#include <utility>

#include "model/sampling.hpp"
#include "model/tuning.hpp"
#include "model/weight_fit.hpp"

namespace causalgp {
namespace {

// Where the parameters of the components without features lie.
std::vector<Covariance::Slice> smooth_slices(const Covariance& prior) {
  std::vector<Covariance::Slice> slices;
  for (std::size_t q = 0; q < prior.components().size(); ++q) {
    if (prior.components()[q].kernel->feature_groups() != nullptr) continue;
    slices.insert(slices.end(), {prior.coupling_slice(q), prior.kernel_slice(q)});
  }
  return slices;
}

// Only the components without features need tuning, since the scales of features are sampled.
std::shared_ptr<const Basis> tuned_basis(const std::string& structure, const Evidence& evidence,
                                         const MemberTask& task, Minimum& minimum) {
  const Covariance prior = task.factory.make(structure, true);
  Vector theta = prior.initial_theta();
  minimum.converged = true;
  if (const std::vector<Covariance::Slice> to = smooth_slices(prior); !to.empty()) {
    const Covariance pilot = task.factory.make(without_additive(structure));
    minimum = tune(pilot, evidence, task.blocks, task.options).minimum;
    const std::vector<Covariance::Slice> from = smooth_slices(pilot);
    for (std::size_t i = 0; i < to.size(); ++i) {
      theta.segment(to[i].start, to[i].size) = minimum.theta.segment(from[i].start, from[i].size);
    }
  }
  Random random(task.options.seed);
  const Matrix candidates = evidence.data.x(all_rows(task.blocks), Eigen::all);
  return std::make_shared<Basis>(prior, theta,
                                 choose_inducing_points(prior, theta, candidates, task.rows, random));
}

// From the usual identities, with a leverage that is the posterior variance over the noise's.
Matrix leave_one_out(const ApproximatePosterior& posterior, const Observations& data) {
  Matrix result = posterior.at_observed(data, true);
  for (Index i = 0; i < data.rows(); ++i) {
    const double noise = data.noise[i] * posterior.belief().noise[i < data.controls ? 0 : 1];
    const double kept = std::max(1 - (result(i, 1) / noise), 0.1);
    result.row(i) << (data.y[i] - result(i, 0)) / kept, noise / kept;
  }
  return result;
}

}  // namespace

FittedMember fit_exactly(const std::string& structure, Evidence evidence, const MemberTask& task,
                         bool left_out) {
  const Covariance prior = task.factory.make(structure);
  const Tuned tuned = tune(prior, evidence, task.blocks, task.options);
  for (int sweep = 0; evidence.binary() && sweep < 3; ++sweep) {
    const Matrix residuals = ExactPosterior(prior, tuned.minimum.theta, evidence.data).leave_one_out();
    evidence.update_sites(residuals.col(0), residuals.col(1));
  }
  const auto posterior = std::make_shared<ExactPosterior>(prior, tuned.minimum.theta, evidence.data,
                                                          tuned.scale, tuned.theta_precision);
  FittedMember member{posterior, tuned.minimum, posterior->jitter()};
  if (left_out) member.left_out = evidence.data.y - posterior->leave_one_out().col(0);
  member.optimism = tuned.freedom;
  return member;
}

FittedMember fit_by_sampling(const std::string& structure, Evidence& evidence, const MemberTask& task,
                             Regression* noise_profile, bool left_out) {
  constexpr Index kDraftRounds = 2;
  constexpr Index kMostRowsForNoise = 12000;
  FittedMember member;
  Observations& data = evidence.data;
  const std::shared_ptr<const Basis> basis = tuned_basis(structure, evidence, task, member.minimum);
  Vector statistics = empty_statistics(*basis);
  add_statistics(*basis, data, statistics);

  // A draft gives the probit sites or the noise profile, with which the rows are then counted again.
  auto posterior =
      std::make_shared<ApproximatePosterior>(basis, fit_weights(*basis, statistics, nullptr, kDraftRounds));
  if (noise_profile != nullptr && !evidence.binary()) {
    Random random(task.options.seed);
    Observations rows = data.take(all_rows(deal_blocks(data, kMostRowsForNoise, kMostRowsForNoise, random)));
    rows.y -= posterior->at_observed(rows, false);
    *noise_profile = fit_noise_profile(std::move(rows), data.x.cols() - 1);
    apply_noise_profile(*noise_profile, data);
  }
  member.posterior = posterior;
  if (task.rows > data.rows()) return member;  // The passes over all the rows finish it.
  if (evidence.binary()) {
    const Matrix residuals = leave_one_out(*posterior, data);
    evidence.update_sites(residuals.col(0), residuals.col(1));
  }
  if (!data.noise.isOnes(0)) {
    statistics.setZero();
    add_statistics(*basis, data, statistics);
  }
  posterior =
      std::make_shared<ApproximatePosterior>(basis, fit_weights(*basis, statistics, &posterior->belief()));
  member.posterior = posterior;
  if (left_out) member.left_out = data.y - leave_one_out(*posterior, data).col(0);
  return member;
}

}  // namespace causalgp
