// Tunes the radial kernels, and replaces each by the features of inducing points.
#pragma once

#include "exact/tuning.hpp"
#include "prior/draft.hpp"
#include "prior/plan.hpp"
#include "weights/basis.hpp"

namespace causalgp {

struct InducedKernel {
  Part part;
  Source source;        // Its points are in order of importance. Each is the mean of at least five rows.
  PairMatrix coupling;  // Between the first arm and the others.
};

struct Induced {
  std::vector<InducedKernel> kernels;
  Tuned tuned;
};

// For the radial parts of `whole`, on these columns. Beside an additive part they are tuned on what it
// leaves.
Induced induce_kernels(const Data& data, const Likelihood& likelihood, const Structure& whole,
                       const Draft& draft, const std::vector<Index>& columns, const Options& options);

}  // namespace causalgp
