// What a first look at the rows gives every route: terms to consider, sites to start from, and units.
#pragma once

#include "kernels/wave_pairs.hpp"
#include "search/term_search.hpp"

namespace causalgp {

struct Draft {
  Findings findings;
  WorkingProblem problem;  // At the search's regression.
  Index covariates;        // The columns after these are the score's.
  Index rows;              // All that the posterior will see, which may be more than the draft did.

  // See prior.hpp.
  double signal;
  double noise;
  double missable;

  std::vector<Index> columns = {};     // Those that the parts other than terms see, the most relevant first.
  std::vector<ColumnPair> pairs = {};  // Of columns that interact smoothly.
};

// `arm_rows` counts all the rows of each arm.
Draft make_draft(const Data& data, const Likelihood& likelihood, Findings findings, Index covariates,
                 const std::vector<Index>& arm_rows);

// Adds the pairs that the rows show, by `AdditiveDraft::interacting_pairs`.
void find_pairs(const Data& data, const Likelihood& likelihood, double leniency, Draft& draft);

// How many waves an additive kernel gives each column.
Index waves_for(Index rows);

}  // namespace causalgp
