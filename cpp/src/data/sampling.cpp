// Samples of rows that keep every arm.
#include <algorithm>
#include <unordered_map>

#include "causalgp/model.hpp"
#include "data/input.hpp"
#include "indices.hpp"
#include "random.hpp"

namespace causalgp {

std::vector<Index> pilot_sizes(const std::vector<Index>& arm_rows, Index limit) {
  auto left = static_cast<Index>(arm_rows.size());
  std::vector<Index> smallest_first = index_range(0, left);
  std::stable_sort(smallest_first.begin(), smallest_first.end(),
                   [&](Index a, Index b) { return arm_rows[a] < arm_rows[b]; });
  std::vector<Index> sizes(arm_rows.size());
  for (const Index arm : smallest_first) {
    sizes[arm] = std::min(arm_rows[arm], limit / left--);
    limit -= sizes[arm];
  }
  return sizes;
}

// The first steps of a shuffle. Only the places that it has disturbed are stored, so `rows` may be vast.
std::vector<Index> draw_ranks(Index rows, Index count, std::uint64_t seed) {
  if (count < 0 || count > rows) throw InputError("a sample cannot hold more rows than there are");
  Random random(seed);
  std::unordered_map<Index, Index> moved(count);
  const auto at = [&](Index place) {
    const auto found = moved.find(place);
    return found == moved.end() ? place : found->second;
  };
  std::vector<Index> ranks(count);
  for (Index i = 0; i < count; ++i) {
    const Index place = i + random.below(rows - i);
    ranks[i] = at(place);
    moved[place] = at(i);
  }
  return ranks;
}

}  // namespace causalgp
