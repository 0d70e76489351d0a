// Random subsets of rows that keep both arms.
#pragma once

#include <vector>

#include "causalgp/covariance.hpp"
#include "random.hpp"

namespace causalgp {

// At most `limit` rows, ascending. The smaller arm gets half of them if it can, since it is what limits the
// effect's precision.
std::vector<Index> sample_rows(const VectorView& treatment, Index limit, Random& random);

// A sample of at most `limit` rows, dealt into equal blocks of at most `block_rows`, each ascending.
std::vector<std::vector<Index>> deal_blocks(const Observations& data, Index limit, Index block_rows,
                                            Random& random);

// The blocks' rows together, ascending.
std::vector<Index> all_rows(const std::vector<std::vector<Index>>& blocks);

}  // namespace causalgp
