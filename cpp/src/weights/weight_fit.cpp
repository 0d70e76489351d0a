#include "weights/weight_fit.hpp"

#include <algorithm>
#include <utility>

#include "belief/mixture.hpp"
#include "indices.hpp"
#include "linalg/dense.hpp"
#include "parallel.hpp"
#include "weights/weight_belief.hpp"

namespace causalgp {
namespace {

Vector flattened(const Position& position) {
  Vector flat(position.weights.size() + position.effects.size());
  flat << position.weights.reshaped(), position.effects.reshaped();
  return flat;
}

// One chain's conditional posteriors, added up, in units of the references.
struct Tally {
  explicit Tally(Index size = 0) : covariance(Matrix::Zero(size, size)), variances(Vector::Zero(size)) {}

  void add(const Conditional& given) {
    const std::vector<Index>& at = given.weights;
    means.emplace_back(Vector::Zero(variances.size()))(at) = given.scales.cwiseProduct(given.mean);
    variances += given.prior_variances;
    Vector faint = given.prior_variances;
    faint(at).setZero();
    covariance.diagonal() += faint;
    for (Index k = 0; k < given.scales.size(); ++k) {
      for (Index j = k; j < given.scales.size(); ++j)
        covariance(at[j], at[k]) += given.scales[j] * given.scales[k] * given.covariance(j, k);
    }
  }

  std::vector<Vector> means;
  Matrix covariance;  // Its lower triangle.
  Vector variances;
};

ScaleSampler sampler_of(const WeightMember& member, const NormalEquations& equations) {
  const Matrix precision = equations.precision(member.channels, member.channels);
  return {
      member.scales, member.references.asDiagonal() * precision * member.references.asDiagonal(),
      member.references.cwiseProduct(Vector(equations.score(member.channels)) - precision * member.centres)};
}

Matrix draws_of(const Gaussian& weights, Index count, Random& random) {
  std::vector<Index> varying;  // Many weights are off in every draw of the scales.
  for (Index j = 0; j < weights.mean.size(); ++j) {
    if (weights.covariance(j, j) > 0) varying.push_back(j);
  }
  Matrix draws = weights.mean.replicate(1, count);
  draws(varying, Eigen::indexing::all) +=
      gaussian_deviations(weights.covariance(varying, varying), count, random).transpose();
  return draws;
}

}  // namespace

WeightFit::WeightFit(WeightPrior prior, std::shared_ptr<const Likelihood> likelihood, Variances variances,
                     Index clusters, Effort effort, std::uint64_t seed)
    : prior_(std::make_shared<WeightPrior>(std::move(prior))),
      likelihood_(std::move(likelihood)),
      variances_(std::move(variances)),
      clusters_(clusters),
      rounds_(effort.rounds),
      random_(seed),
      loop_(flattened({prior_->start, Matrix::Zero(clusters, prior_->start.cols())})) {
  for (const WeightMember& member : prior_->members)
    members_.push_back({1, std::vector(effort.chains, member.start)});
}

Position WeightFit::position() const {
  const Index arms = prior_->start.cols();
  return {loop_.position().head(prior_->start.size()).reshaped(basis().width(), arms),
          loop_.position().tail(clusters_ * arms).reshaped(clusters_, arms)};
}

Statistics WeightFit::statistics_of(const Data& data) const {
  Statistics statistics(basis().width(), data.arms(), clusters_);
  statistics.add(basis(), *likelihood_, data, position());
  return statistics;
}

void WeightFit::advance(const Statistics& statistics) {
  if (likelihood_->is_gaussian())
    loop_ = SiteLoop(loop_.position());  // Its steps are exact, and need no check.
  const Vector before = result_.weights.mean;
  bool proposed = false;
  loop_.advance(statistics.log_density(), [&] {
    proposed = true;
    SiteLoop::Proposal proposal = propose(statistics);
    // Sites that the step would hardly change can serve the rest of the warm-up.
    constexpr double kSlightChange = 0.05;  // In the latent values' mean square.
    while (proposals_ < kWarmUps && proposal.length < kSlightChange * information_[0])
      proposal = propose(statistics);
    return proposal;
  });
  // The belief is centred where the next sites are to be taken, so it follows a step that is halved.
  if (proposed) {
    anchor_ = before;
  } else if (anchor_.size() > 0) {
    result_.weights.mean = (anchor_ + before) / 2;
  }
  cluster_effects_.means = position().effects;
}

void WeightFit::pass_while(const Data& data, const std::function<bool()>& wanted) {
  while (is_running() && wanted()) {
    if (!reusable_ || !likelihood_->is_gaussian())
      reusable_ = std::make_shared<Statistics>(statistics_of(data));
    advance(*reusable_);
  }
}

void WeightFit::warm_up(const Data& data) {
  pass_while(data, [&] { return proposals_ < kWarmUps; });
}

void WeightFit::finish(const Data& data) {
  pass_while(data, [] { return true; });
  reusable_.reset();
}

void WeightFit::restart(const Vector& factors) {
  if (factors.size() > 0) variances_.dispersion.array() *= factors.array();
  loop_ = SiteLoop(loop_.position());
  reusable_.reset();
}

SiteLoop::Proposal WeightFit::propose(const Statistics& statistics) {
  const Evidence evidence(statistics, prior_->channels);
  const NormalEquations equations = evidence.equations(variances_);
  std::vector<Result> results = sample(equations);
  if (proposals_ <= kWarmUps) weigh(results, equations);

  std::vector<Gaussian> parts;
  std::vector<double> weights;
  result_.prior_variances.setZero(equations.score.size());
  for (std::size_t m = 0; m < members_.size(); ++m) {
    if (members_[m].weight == 0) continue;
    parts.push_back(std::move(results[m].weights));
    weights.push_back(members_[m].weight);
    result_.prior_variances += members_[m].weight * results[m].prior_variances;
  }
  result_.weights = mix(parts, Vector::Map(weights.data(), static_cast<Index>(weights.size())));
  information_ = equations.precision.diagonal();

  const Position next = evidence.position(result_.weights.mean, variances_);
  const Pair step = evidence.step(position(), next, variances_);
  cluster_effects_ = {next.effects, evidence.effect_variances(variances_),
                      evidence.effect_spread(next, variances_)};
  SiteLoop::Proposal proposal{flattened(next), step[0], step[1], variances_.dispersion.cwiseInverse(),
                              likelihood_->is_gaussian() ? SiteLoop::End::kNow : SiteLoop::End::kIfShort};
  if (proposals_++ < kWarmUps) {
    proposal.end = SiteLoop::End::kNever;
    refit_variances(evidence);
    // A structure that looked poor after one round may only have started badly.
    for (Member& member : members_) member.weight = proposals_ < kWarmUps ? 1 : member.weight;
  }
  return proposal;
}

void WeightFit::refit_variances(const Evidence& evidence) {
  constexpr Index kDraws = 12;
  if (clusters_ == 0 && !likelihood_->is_dispersed()) return;
  variances_ = evidence.refitted(variances_, draws_of(result_.weights, kDraws, random_),
                                 likelihood_->is_dispersed(), prior_->noise);
}

std::vector<WeightFit::Result> WeightFit::sample(const NormalEquations& equations) {
  const bool moving = proposals_ <= kWarmUps;
  const bool warming = proposals_ < kWarmUps;
  const Index rounds = warming ? 1 : rounds_;
  const auto count = static_cast<Index>(members_.size());
  const auto chains = static_cast<Index>(members_[0].chains.size());
  std::vector<std::uint64_t> seeds(count * chains);
  for (std::uint64_t& seed : seeds) seed = random_.seed();
  std::vector<Result> results(count);
  parallel_for(count, [&](Index m) {
    Member& member = members_[m];
    if (member.weight == 0) return;
    const WeightMember& own = prior_->members[m];
    const ScaleSampler sampler = sampler_of(own, equations);
    const Index size = own.references.size();
    std::vector<Tally> tallies(chains);
    if (moving) member.draws.assign(chains, {});
    parallel_for(chains, [&](Index chain) {
      Random random(seeds[(m * chains) + chain]);
      ScaleState& state = member.chains[chain];
      tallies[chain] = Tally(size);
      for (Index round = 0; round < rounds; ++round) {
        if (moving) {
          sampler.move_switches(state, random);
          sampler.open_windows(state, random);
          member.draws[chain].push_back(state);
        }
        Conditional given = sampler.condition(member.draws[chain][round]);
        tallies[chain].add(given);
        if (moving && (warming || round + 1 < rounds)) sampler.move_graded(state, std::move(given), random);
      }
    });

    Matrix means(size, chains * rounds);
    for (Index draw = 0; draw < means.cols(); ++draw)
      means.col(draw) = tallies[draw / rounds].means[draw % rounds];
    Tally& total = tallies[0];
    for (Index chain = 1; chain < chains; ++chain) {
      total.covariance += tallies[chain].covariance;
      total.variances += tallies[chain].variances;
    }
    const Vector mean = means.rowwise().mean();
    add_gram(1, Matrix(means.colwise() - mean), Op::kPlain, total.covariance);
    mirror_lower(total.covariance);
    const Vector unit = own.references / std::sqrt(static_cast<double>(means.cols()));
    const Index all = equations.score.size();
    Result& result = results[m] = {{Vector::Zero(all), Matrix::Zero(all, all)}, Vector::Zero(all)};
    result.weights.mean(own.channels) = own.centres + own.references.cwiseProduct(mean);
    result.weights.covariance(own.channels, own.channels) =
        unit.asDiagonal() * total.covariance * unit.asDiagonal();
    result.prior_variances(own.channels) = total.variances.cwiseProduct(unit.cwiseAbs2());
  });
  return results;
}

// By Mallows' estimate of the error on new rows. Whatever the prior, a posterior mean uses tr(covariance ×
// precision) degrees of freedom.
void WeightFit::weigh(const std::vector<Result>& results, const NormalEquations& equations) {
  std::vector<Index> live;
  for (std::size_t m = 0; m < members_.size(); ++m) {
    if (members_[m].weight > 0) live.push_back(static_cast<Index>(m));
  }
  Matrix means(equations.score.size(), static_cast<Index>(live.size()));
  Vector penalty(means.cols());
  for (Index j = 0; j < means.cols(); ++j) {
    const Gaussian& own = results[live[j]].weights;
    means.col(j) = own.mean;
    penalty[j] = own.covariance.cwiseProduct(equations.precision).sum() + prior_->members[live[j]].optimism;
  }
  // About their average, so that rounding in a close fit does not swamp their differences.
  const Vector centre = means.rowwise().mean();
  means.colwise() -= centre;
  const Vector weights =
      stacking_weights(inner_product(means, product(equations.precision, means)),
                       means.transpose() * (equations.score - equations.precision * centre), penalty);
  for (Index j = 0; j < weights.size(); ++j) members_[live[j]].weight = weights[j];
}

Fitted WeightFit::fitted() const {
  // The channels left out add up to this many degrees of freedom, out of a posterior's tens.
  constexpr double kNegligibleFreedom = 0.02;
  Gaussian weights = result_.weights;
  Vector importance = (weights.covariance.diagonal() + weights.mean.cwiseAbs2()).cwiseProduct(information_);
  for (const WeightPrior::Doubt& doubt : prior_->doubts)
    weights.covariance(doubt.channel, doubt.channel) = doubt.sd * doubt.sd;
  // What the rows said little of may still matter to new ones, so a wide belief also counts.
  importance += weights.covariance.diagonal() * information_[0] / 100;
  std::vector<Index> kept = leading(importance, importance.size());
  for (double lost = 0;
       !is_running() && kept.size() > 1 && (lost += importance[kept.back()]) < kNegligibleFreedom;)
    kept.pop_back();
  std::sort(kept.begin(), kept.end());
  std::vector<Channel> channels;
  channels.reserve(kept.size());
  for (const Index j : kept) channels.push_back(prior_->channels[j]);

  Remainder remainder{std::vector<Matrix>(basis().sources().size())};
  for (const WeightPrior::Leader& leader : prior_->leaders) {
    const Vector& direction = prior_->channels[leader.channel].direction;
    Matrix& coupling = remainder.couplings[leader.source];
    if (coupling.size() == 0) coupling.setZero(direction.size(), direction.size());
    coupling += result_.prior_variances[leader.channel] * direction.lazyProduct(direction.transpose());
  }
  Fitted fitted{std::make_shared<WeightBelief>(prior_->basis, std::move(channels),
                                               Gaussian{weights.mean(kept), weights.covariance(kept, kept)},
                                               std::move(remainder)),
                {},
                variances_,
                cluster_effects_};
  for (std::size_t m = 0; m < members_.size(); ++m) {
    if (members_[m].weight == 0) continue;
    fitted.summary.structures.push_back(prior_->members[m].name);
    fitted.summary.weights.push_back(members_[m].weight);
  }
  if (members_.size() == 1) fitted.summary.history = prior_->minimum.history;
  fitted.summary.converged = prior_->minimum.converged && loop_.converged();
  return fitted;
}

WeightFit WeightFit::pooled(const std::vector<const WeightFit*>& fits) {
  WeightFit pool = *fits[0];
  const auto count = static_cast<Index>(fits.size());
  std::vector<Gaussian> parts;
  pool.cluster_effects_.means.setZero();
  for (const WeightFit* fit : fits) {
    if (fit->prior_ != pool.prior_)
      throw InputError("only a model and its reconditioned copies can be pooled");
    parts.push_back(fit->result_.weights);
    pool.cluster_effects_.means += fit->cluster_effects_.means / static_cast<double>(count);
    if (!fit->loop_.converged()) pool.loop_ = fit->loop_;
  }
  pool.result_.weights = mix(parts, Vector::Constant(count, 1 / static_cast<double>(count)));
  return pool;
}

}  // namespace causalgp
