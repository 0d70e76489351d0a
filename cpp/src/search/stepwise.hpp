// Chooses regressors from a pool of terms by adding, dropping and swapping.
#pragma once

#include <vector>

#include "search/regression.hpp"

namespace causalgp {

// A weighted least-squares problem. The weights are inverse variances, so half a sum of squares is in nats.
struct WorkingProblem {
  Vector target;
  Vector weight;
};

struct Selection {
  Regression regression;
  Regression runners_up = {};  // Each with the coefficient that it would have if it were added or swapped in.
  Regression rivals = {};      // What other searches of the same rows chose instead.
  double optimism = 0;  // The nats by which choosing the terms is expected to have flattered their fit.
};

// Minimises half the sum of squares plus each regressor's cost, from `start`, whose terms must be in the
// pool. Its constant terms always stay.
Selection select_terms(const Observations& data, const WorkingProblem& problem, const std::vector<Term>& pool,
                       const Vector& costs, const Regression& start);

}  // namespace causalgp
