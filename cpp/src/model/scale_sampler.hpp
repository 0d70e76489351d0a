// Gibbs sampling of prior scales, with the weights that they scale integrated out.
#pragma once

#include <vector>

#include "causalgp/types.hpp"
#include "random.hpp"

namespace causalgp {

// Consecutive weights that share one prior scale, which takes its values on a grid.
struct ScaleGroup {
  Index start;
  Index size;
  Vector log_scales;
  Vector log_prior;
  Index choice;

  double scale() const { return std::exp(log_scales[choice]); }
};

// Draws each group's choice anew. `mean` and `covariance` (its lower triangle) are the posterior of the
// weights, each in units of its current scale. The groups are in the weights' order; those from
// `first_switch` on have one weight and two choices, and being cheap they get many sweeps.
void resample_scales(std::vector<ScaleGroup>& groups, std::size_t first_switch, Vector mean,
                     Matrix covariance, Random& random);

}  // namespace causalgp
