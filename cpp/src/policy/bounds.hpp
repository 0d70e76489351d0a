// What the best tree under each possible root can achieve.
#pragma once

#include "policy/quadrants.hpp"

namespace causalgp::policy {

// For each cut, a lower bound on the loss, with the prices of splits, of every tree of just this depth that
// has the cut at its root; infinite if there is none. Up to depth 2 it is the loss of the best of at most
// this depth.
ByCut root_bounds(const Sample& sample, int depth, const Terms& terms);

// Lower bounds on the losses of each cut's sides under trees of depth 1 or 2, without prices.
std::vector<Sides> twice_split_bounds(const Sample& sample, std::ptrdiff_t min_rows);

}  // namespace causalgp::policy
