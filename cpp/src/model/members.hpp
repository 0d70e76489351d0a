// Fits one structure to the rows.
#pragma once

#include <memory>
#include <string>

#include "causalgp/model.hpp"
#include "causalgp/posterior.hpp"
#include "model/likelihood.hpp"
#include "model/structures.hpp"

namespace causalgp {

struct MemberTask {
  const StructureFactory& factory;
  const std::vector<std::vector<Index>>& blocks;  // The rows to tune on.
  const Options& options;
  Index rows;  // All that the model will see, which may be more than the evidence holds.
};

struct FittedMember {
  std::shared_ptr<const Posterior> posterior;
  Minimum minimum;
  double jitter = 0;
  Vector left_out = {};  // Each row's latent value, as predicted from the others.
  double optimism = 0;   // The nats by which tuning flatters those predictions.
};

// Solves with all the rows at the tuned hyperparameters. `left_out` is filled only on request.
FittedMember fit_exactly(const std::string& structure, Evidence evidence, const MemberTask& task,
                         bool left_out);

// Samples in weight space. Leaves the final probit sites in `evidence`, and if `noise_profile` is not null,
// learns that and leaves the noise there too.
FittedMember fit_by_sampling(const std::string& structure, Evidence& evidence, const MemberTask& task,
                             Regression* noise_profile, bool left_out);

}  // namespace causalgp
