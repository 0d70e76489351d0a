#include "point_tree.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace causalgp::matching {

PointTree::PointTree(const Rows& candidates, double caliper)
    : dimension_(candidates.dimension),
      caliper_(caliper),
      slots_(candidates.count),
      points_(candidates.count * candidates.dimension) {
  for (std::int64_t row = 0; row < candidates.count; ++row) slots_[row] = {row, score_of(candidates, row)};
  const auto stratum = [&](const Slot& slot) { return stratum_of(candidates, slot.row); };
  std::stable_sort(slots_.begin(), slots_.end(),
                   [&](const Slot& a, const Slot& b) { return stratum(a) < stratum(b); });
  for (std::int64_t begin = 0, end = 0; begin < candidates.count; begin = end) {
    const std::int64_t label = stratum(slots_[begin]);
    while (end < candidates.count && stratum(slots_[end]) == label) ++end;
    roots_[label] = build(candidates, begin, end - begin, -1);
  }
}

std::int64_t PointTree::build(const Rows& candidates, std::int64_t begin, std::int64_t size,
                              std::int64_t parent) {
  const auto coordinate = [&](const Slot& slot, std::int64_t axis) {
    return candidates.coordinates[slot.row * dimension_ + axis];
  };
  const auto index = static_cast<std::int64_t>(nodes_.size());
  Slot* const slots = &slots_[begin];
  Node node{parent, {-1, -1}, begin, size, size};
  boxes_.insert(boxes_.end(), dimension_, kInfinity);
  boxes_.insert(boxes_.end(), dimension_, -kInfinity);
  double* const lower = &boxes_[2 * index * dimension_];
  double* const upper = lower + dimension_;
  for (std::int64_t i = 0; i < size; ++i) {
    node.lowest_score = std::min(node.lowest_score, slots[i].score);
    node.highest_score = std::max(node.highest_score, slots[i].score);
    for (std::int64_t axis = 0; axis < dimension_; ++axis) {
      lower[axis] = std::min(lower[axis], coordinate(slots[i], axis));
      upper[axis] = std::max(upper[axis], coordinate(slots[i], axis));
    }
  }
  nodes_.push_back(node);

  if (size <= kLeafSize) {
    // Back to the caller's order, which nth_element leaves to the standard library.
    std::sort(slots, slots + size, [](const Slot& a, const Slot& b) { return a.row < b.row; });
    for (std::int64_t axis = 0; axis < dimension_; ++axis) {
      for (std::int64_t i = 0; i < size; ++i) {
        points_[begin * dimension_ + axis * size + i] = coordinate(slots[i], axis);
      }
    }
    return index;
  }

  std::int64_t widest = 0;
  for (std::int64_t axis = 1; axis < dimension_; ++axis) {
    if (upper[axis] - lower[axis] > upper[widest] - lower[widest]) widest = axis;
  }
  const std::int64_t half = size / 2;
  std::nth_element(slots, slots + half, slots + size, [&](const Slot& a, const Slot& b) {
    return std::pair(coordinate(a, widest), a.row) < std::pair(coordinate(b, widest), b.row);
  });
  const std::int64_t left = build(candidates, begin, half, index);
  const std::int64_t right = build(candidates, begin + half, size - half, index);
  nodes_[index].children = {left, right};
  return index;
}

double PointTree::lower_bound(const Query& query, std::int64_t index) const {
  const Node& node = nodes_[index];
  if (node.free == 0 || node.lowest_score - query.score > caliper_ ||
      query.score - node.highest_score > caliper_) {
    return kInfinity;
  }
  // Summed in the same order as a leaf's distances, so that a box of identical points is pruned on a tie.
  const double* const lower = &boxes_[2 * index * dimension_];
  const double* const upper = lower + dimension_;
  double squared = 0;
  for (std::int64_t axis = 0; axis < dimension_; ++axis) {
    const double gap = std::min(std::max(query.point[axis], lower[axis]), upper[axis]) - query.point[axis];
    squared += gap * gap;
  }
  return squared;
}

template <typename Visit>
void PointTree::descend(Query& query, std::int64_t index, const Visit& visit) const {
  const Node& node = nodes_[index];
  if (node.children[0] >= 0) {
    const std::array<double, 2> bounds{lower_bound(query, node.children[0]),
                                       lower_bound(query, node.children[1])};
    const int nearer = bounds[1] < bounds[0] ? 1 : 0;
    for (const int side : {nearer, 1 - nearer}) {
      if (bounds[side] < query.limit) descend(query, node.children[side], visit);
    }
    return;
  }
  std::array<double, kLeafSize> squared{};
  for (std::int64_t axis = 0; axis < dimension_; ++axis) {
    const double* const values = &points_[node.begin * dimension_ + axis * node.size];
    const double target = query.point[axis];
    for (std::int64_t i = 0; i < node.size; ++i) squared[i] += (values[i] - target) * (values[i] - target);
  }
  for (std::int64_t i = 0; i < node.size; ++i) {
    if (squared[i] >= query.limit) continue;
    const Slot& slot = slots_[node.begin + i];
    if (slot.row >= 0 && std::abs(slot.score - query.score) <= caliper_) {
      query.limit = visit(index, node.begin + i, squared[i]);
    }
  }
}

template <typename Visit>
void PointTree::search(const Rows& focal, std::int64_t row, const Visit& visit) const {
  const auto root = roots_.find(stratum_of(focal, row));
  if (root == roots_.end()) return;
  Query query{focal.coordinates + row * dimension_, score_of(focal, row), kInfinity};
  descend(query, root->second, visit);
}

Neighbour PointTree::take_nearest(const Rows& focal, std::int64_t row) {
  std::int64_t best_leaf = -1;
  std::int64_t best_slot = -1;
  double best_squared = kInfinity;
  search(focal, row, [&](std::int64_t leaf, std::int64_t slot, double squared) {
    best_leaf = leaf;
    best_slot = slot;
    best_squared = squared;
    return squared;
  });
  if (best_slot < 0) return {};
  for (std::int64_t node = best_leaf; node >= 0; node = nodes_[node].parent) --nodes_[node].free;
  return {std::sqrt(best_squared), std::exchange(slots_[best_slot].row, -1)};
}

void PointTree::collect(const Rows& focal, std::int64_t row, Shortlist& shortlist) const {
  search(focal, row, [&](std::int64_t /*leaf*/, std::int64_t slot, double squared) {
    const double distance = std::sqrt(squared);
    if (distance <= shortlist.reach()) shortlist.offer({distance, slots_[slot].row});
    return std::nextafter(shortlist.reach() * shortlist.reach(), kInfinity);
  });
}

}  // namespace causalgp::matching
