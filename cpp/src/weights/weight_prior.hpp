// A plan in weight space: one basis, and for each structure the weights that it uses and their prior.
#pragma once

#include <string>

#include "exact/tuning.hpp"
#include "prior/draft.hpp"
#include "prior/plan.hpp"
#include "weights/scale_sampler.hpp"
#include "weights/statistics.hpp"

namespace causalgp {

// Its weight j is that of channel channels[j], less centres[j], over references[j].
struct WeightMember {
  std::string name;
  std::vector<Index> channels;
  Vector references;
  Vector centres;
  ScalePrior scales;
  ScaleState start;
  double optimism = 0;  // The nats by which searching and tuning flatter its fit.
};

struct WeightPrior {
  // A channel that the rows do not inform, and that keeps its prior.
  struct Doubt {
    Index channel;
    double sd;
  };

  // The first channel of a source of inducing points, along one of its directions.
  struct Leader {
    Index channel;
    std::size_t source;
  };

  std::shared_ptr<const Basis> basis;
  std::vector<Channel> channels;
  std::vector<WeightMember> members;
  std::vector<Doubt> doubts;
  std::vector<Leader> leaders;
  Matrix start;  // Each arm's weights in the draft.
  Minimum minimum;
  double noise = 1;
};

struct WeightRecipe {
  std::vector<Regressor> suspects = {};  // Further shared terms to consider.
  std::vector<Term> absences = {};       // For each arm, a term that rises to 1 where it has no rows.
};

WeightPrior make_weight_prior(const Data& data, const Likelihood& likelihood, const Plan& plan,
                              const Draft& draft, const WeightRecipe& recipe, const Options& options);

}  // namespace causalgp
