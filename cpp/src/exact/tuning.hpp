// Tunes a covariance's hyperparameters on blocks of rows.
#pragma once

#include "causalgp/model.hpp"

namespace causalgp {

struct TuningEffort {
  Index block_rows;
  int evaluations;   // Unless the options say.
  double tolerance;  // In nats.
};

struct Tuned {
  Minimum minimum;
  double scale = 1;  // What multiplies the covariance: after the risk alone, s².
  Matrix theta_precision;
  double freedom = 0;  // The number of hyperparameters that the data, and not the prior, determine.
};

Tuned tune(const Covariance& prior, const Observations& rows, const Options& options,
           const TuningEffort& effort);

}  // namespace causalgp
