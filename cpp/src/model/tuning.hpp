// Tunes one structure's hyperparameters on blocks of rows.
#pragma once

#include "causalgp/model.hpp"
#include "model/likelihood.hpp"

namespace causalgp {

struct Tuned {
  Minimum minimum;
  double scale = 1;  // What multiplies the covariance: after the risk alone, s².
  Matrix theta_precision;
  double freedom = 0;  // The number of hyperparameters that the data, and not the prior, determine.
};

// `blocks` lists each block's rows in ascending order.
Tuned tune(const Covariance& prior, const Evidence& evidence, const std::vector<std::vector<Index>>& blocks,
           const Options& options);

}  // namespace causalgp
