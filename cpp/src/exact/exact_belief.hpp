// The belief of two arms that is solved with every row.
#pragma once

#include "belief/belief.hpp"
#include "causalgp/posterior.hpp"

namespace causalgp {

// `columns` are those of the model's that the posterior sees; empty for all.
std::shared_ptr<const Belief> make_exact_belief(std::shared_ptr<const ExactPosterior> posterior,
                                                std::vector<Index> columns = {});

}  // namespace causalgp
