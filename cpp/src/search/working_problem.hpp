// A likelihood near a fit, as least squares with one site for each row.
#pragma once

#include "likelihood/likelihood.hpp"

namespace causalgp {

// The weights are inverse variances, so half a sum of squares is in nats.
struct WorkingProblem {
  Vector fitted;
  Vector target;
  Vector weight;
  Vector dispersion;  // Of each arm; the weights allow for it.

  Vector residual() const { return target - fitted; }
};

// `sites` are at `fitted`, which used about `freedom` degrees of freedom.
WorkingProblem working_problem(const Likelihood& likelihood, const Data& data, const Sites& sites,
                               const Vector& fitted, double freedom);

}  // namespace causalgp
