// Tunes each structure's hyperparameters on blocks of rows, and weighs the structures.
#pragma once

#include <string>
#include <vector>

#include "causalgp/model.hpp"
#include "search/regression.hpp"

namespace causalgp {

struct Candidate {
  std::string structure;
  Covariance prior;
  double search_optimism = 0;
  Minimum minimum = {};
  Evaluation evaluation = {};  // At the minimum, with the information.
  Matrix theta_precision = {};
  double weight = 1;
};

struct TuningTask {
  std::vector<Candidate> candidates;  // Those that earn no weight are removed.
  std::vector<Observations> blocks;
  std::vector<Vector> labels;  // For a binary outcome, each block's; the blocks then hold probit sites.
  double probit_offset = 0;
  bool learn_noise_profile = false;
  Regression noise_profile = {};
};

void tune(TuningTask& task, const Options& options);

}  // namespace causalgp
