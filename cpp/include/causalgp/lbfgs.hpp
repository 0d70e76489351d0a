// Limited-memory BFGS with a backtracking line search.
#pragma once

#include <vector>

#include "causalgp/objective.hpp"

namespace causalgp {

struct LbfgsOptions {
  int max_evaluations = 60;

  // Stop when two iterations running each gain less than this, in the objective's units.
  double tolerance = 0.05;

  // Start each update from the average information, renewed every few iterations, instead of the identity.
  bool precondition = true;
};

struct Minimum {
  Vector theta;                 // The best point seen.
  std::vector<double> history;  // The value at each evaluation.
  bool converged = false;
};

// Returns `start`, unconverged, if the objective is not finite there.
Minimum minimize(Objective& objective, const VectorView& start, const LbfgsOptions& options = {});

}  // namespace causalgp
