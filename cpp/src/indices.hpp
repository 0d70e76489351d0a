// Lists of positions.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "causalgp/types.hpp"

namespace causalgp {

// start, start + 1, ... with `count` entries.
inline std::vector<Index> index_range(Index start, Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), start);
  return indices;
}

// The positions of the `count` largest values, from the largest down. Ties keep their order.
inline std::vector<Index> leading(const Vector& values, Index count) {
  std::vector<Index> order = index_range(0, values.size());
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return values[a] > values[b]; });
  order.resize(std::min(count, values.size()));
  return order;
}

}  // namespace causalgp
