// Fits a basis's weights, and retunes the prior's scales and the noise, on all the rows.
#pragma once

#include "model/approximate_posterior.hpp"

namespace causalgp {

// All zeros: each arm's count, then each arm's Gram matrix of its features and outcome.
Vector empty_statistics(const Basis& basis);

void add_statistics(const Basis& basis, const Observations& data, Vector& statistics);

// Starts from the scales and noise of `previous`, if it is not null. Averages over `rounds` draws of the
// scales; with 0, over as many as are affordable.
WeightBelief fit_weights(const Basis& basis, const VectorView& statistics, const WeightBelief* previous,
                         Index rounds = 0);

}  // namespace causalgp
