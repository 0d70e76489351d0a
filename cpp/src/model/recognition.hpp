// Chooses the likelihood.
#pragma once

#include "likelihood/likelihood.hpp"

namespace causalgp {

// Of several kinds each gets a quick fit, and the plainest stays unless another describes the outcomes
// clearly better. The settings come from `all` the responses; `responses` are those of `data`, which has no
// cells yet.
std::shared_ptr<const Likelihood> recognise(const std::vector<const LikelihoodKind*>& kinds,
                                            const Responses& all, const Responses& responses,
                                            const Data& data);

}  // namespace causalgp
