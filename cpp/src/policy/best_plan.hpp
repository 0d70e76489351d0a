// The search itself, in terms of features and cuts.
#pragma once

#include "policy/sample.hpp"

namespace causalgp::policy {

struct Plan {
  std::ptrdiff_t action = 0;  // The best for all its rows together.
  double loss = 0;
  int splits = 0;
  std::ptrdiff_t feature = -1;
  std::ptrdiff_t cut = -1;
  std::vector<Plan> sides;  // (lower, upper); none in a leaf.
};

// The tree of at most this depth with the least loss.
Plan best_plan(Sample sample, int depth, std::ptrdiff_t min_rows);

}  // namespace causalgp::policy
