// An average of beliefs.
#pragma once

#include "belief/belief.hpp"

namespace causalgp {

// The Gaussian with their mixture's moments, or the only member if there is one. The weights add up to 1.
std::shared_ptr<const Belief> make_mixture(std::vector<std::shared_ptr<const Belief>> members,
                                           Vector weights);

// The weights under which several fits' average predicts best. With w the weights, they minimise
// wᵀ gram w / 2 − pullᵀw + penaltyᵀw, in nats, under a Dirichlet prior. Those that would hardly count get 0,
// so that answers need not wait for them.
Vector stacking_weights(const Matrix& gram, const Vector& pull, const Vector& penalty);

}  // namespace causalgp
