// The route through weight space. The rows enter only by their statistics, so a pass may be spread over
// partitions. The first passes warm the sampler up and learn the variances; the next samples the scales and
// weighs the structures; and the rest hold those draws while the sites settle.
#pragma once

#include "belief/fitted.hpp"
#include "likelihood/site_loop.hpp"
#include "weights/evidence.hpp"
#include "weights/weight_prior.hpp"

namespace causalgp {

class WeightFit {
 public:
  // The draws that each structure keeps.
  struct Effort {
    Index chains;
    Index rounds;
  };

  WeightFit(WeightPrior prior, std::shared_ptr<const Likelihood> likelihood, Variances variances,
            Index clusters, Effort effort, std::uint64_t seed);

  const Basis& basis() const { return *prior_->basis; }
  const std::shared_ptr<const Basis>& shared_basis() const { return prior_->basis; }
  Position position() const;

  Statistics statistics_of(const Data& data) const;

  // Takes the statistics of all the rows at `position`.
  void advance(const Statistics& statistics);

  // Passes over the rows until the warm-up ends, or until the fit does.
  void warm_up(const Data& data);
  void finish(const Data& data);

  // For other rows, or the same with other noise, by which each arm's dispersion changes by a factor. Draws
  // that have been made are kept.
  void restart(const Vector& factors = {});

  bool is_running() const { return loop_.is_running(); }
  Fitted fitted() const;

  // The even mixture of fits that have the same prior.
  static WeightFit pooled(const std::vector<const WeightFit*>& fits);

 private:
  static constexpr int kWarmUps = 2;

  struct Member {
    double weight = 1;
    std::vector<ScaleState> chains;
    std::vector<std::vector<ScaleState>> draws = {};  // Of each chain.
  };

  // Of the channels' weights. `prior_variances` is the mean of what the draws gave each.
  struct Result {
    Gaussian weights;
    Vector prior_variances;
  };

  void pass_while(const Data& data, const std::function<bool()>& wanted);
  SiteLoop::Proposal propose(const Statistics& statistics);
  std::vector<Result> sample(const NormalEquations& equations);
  void weigh(const std::vector<Result>& results, const NormalEquations& equations);
  void refit_variances(const Evidence& evidence);

  std::shared_ptr<const WeightPrior> prior_;
  std::shared_ptr<const Likelihood> likelihood_;
  Variances variances_;
  Index clusters_;
  Index rounds_;
  Random random_;
  std::vector<Member> members_;
  SiteLoop loop_;
  int proposals_ = 0;
  Result result_;
  Vector anchor_;       // The mean before the last step.
  Vector information_;  // Each channel's precision from the rows alone.
  ClusterEffects cluster_effects_;
  std::shared_ptr<const Statistics> reusable_;  // Gaussian sites do not depend on the position.
};

}  // namespace causalgp
