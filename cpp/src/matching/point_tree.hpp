#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "search.hpp"

namespace causalgp::matching {

// One k-d tree of candidates for each stratum. A search skips nodes that are too far, outside the caliper
// or wholly taken; in many dimensions it degrades to a vectorised scan of the leaves.
class PointTree {
 public:
  PointTree(const Rows& candidates, double caliper);

  // Removes and returns the nearest free candidate that meets the constraints, if any.
  Neighbour take_nearest(const Rows& focal, std::int64_t row);
  // Offers the shortlist every free candidate that could join it.
  void collect(const Rows& focal, std::int64_t row, Shortlist& shortlist) const;

 private:
  static constexpr std::int64_t kLeafSize = 64;

  struct Node {
    std::int64_t parent = -1;
    std::array<std::int64_t, 2> children{-1, -1};  // Negative for a leaf
    std::int64_t begin = 0;                        // The node covers slots [begin, begin + size)
    std::int64_t size = 0;
    std::int64_t free = 0;
    double lowest_score = kInfinity;
    double highest_score = -kInfinity;
  };

  struct Slot {
    std::int64_t row;  // Negative once taken
    double score;
  };

  struct Query {
    const double* point;
    double score;
    double limit;  // Only squared distances strictly below this are of interest
  };

  std::int64_t build(const Rows& candidates, std::int64_t begin, std::int64_t size, std::int64_t parent);
  // The least squared distance to a candidate under the node; infinite if none can meet the constraints.
  double lower_bound(const Query& query, std::int64_t node) const;
  // Calls visit(leaf, slot, squared distance), which returns the new limit, on each free candidate within it.
  template <typename Visit>
  void search(const Rows& focal, std::int64_t row, const Visit& visit) const;
  template <typename Visit>
  void descend(Query& query, std::int64_t node, const Visit& visit) const;

  std::int64_t dimension_;
  double caliper_;
  std::unordered_map<std::int64_t, std::int64_t> roots_;  // By stratum
  std::vector<Node> nodes_;
  std::vector<double> boxes_;  // (nodes, 2, dimension): the lower corner, then the upper
  std::vector<Slot> slots_;
  std::vector<double> points_;  // A (dimension, size) block for each leaf, from begin * dimension
};

}  // namespace causalgp::matching
