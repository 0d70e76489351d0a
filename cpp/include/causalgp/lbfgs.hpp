// Limited-memory BFGS with a backtracking line search.
#pragma once

#include <vector>

#include "causalgp/objective.hpp"

namespace causalgp {

struct LbfgsOptions {
  int max_evaluations = 60;

  // In the objective's units. It has converged when the next step promises less than this, and the last two
  // together gained less; for J alone, the last five.
  double tolerance = 0.05;

  // Start each update from the average information, renewed every few iterations, instead of the identity.
  bool precondition = true;
};

struct Minimum {
  Vector theta;                 // The best point seen.
  std::vector<double> history;  // The value at each evaluation.
  bool converged = false;       // False if it ran out of evaluations, or could not follow a slope.
};

// Returns `start`, unconverged, if the objective is not finite there.
Minimum minimize(Objective& objective, const VectorView& start, const LbfgsOptions& options = {});

}  // namespace causalgp
