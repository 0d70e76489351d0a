// What the two search structures, ScoreLine and PointTree, have in common.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "causalgp/matching.hpp"

namespace causalgp::matching {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline double score_of(const Rows& rows, std::int64_t row) { return rows.score ? rows.score[row] : 0.0; }
inline std::int64_t stratum_of(const Rows& rows, std::int64_t row) {
  return rows.stratum ? rows.stratum[row] : 0;
}

struct Neighbour {
  double distance = kInfinity;
  std::int64_t row = -1;  // Negative when there is none

  bool operator<(const Neighbour& other) const {
    return distance < other.distance || (distance == other.distance && row < other.row);
  }
};

// The nearest candidates offered so far that stand for `wanted` rows, and those tied with the last of them.
class Shortlist {
 public:
  Shortlist(const std::int64_t* multiplicity, std::int64_t wanted)
      : multiplicity_(multiplicity), wanted_(wanted) {}

  void clear() {
    members_.clear();
    reach_ = kInfinity;
  }

  // No candidate farther than this can join.
  double reach() const { return reach_; }
  const std::vector<Neighbour>& members() const { return members_; }

  // Requires neighbour.distance <= reach().
  void offer(const Neighbour& neighbour) {
    members_.insert(std::upper_bound(members_.begin(), members_.end(), neighbour), neighbour);
    std::int64_t rows = 0;
    for (const Neighbour& member : members_) {
      rows += multiplicity_[member.row];
      if (rows >= wanted_) {
        reach_ = member.distance * (1 + kTieTolerance);
        break;
      }
    }
    while (members_.back().distance > reach_) members_.pop_back();
  }

 private:
  // Ages 29 and 31 are equally far from 30, though rounding may say otherwise.
  static constexpr double kTieTolerance = 1e-9;

  const std::int64_t* multiplicity_;
  std::int64_t wanted_;
  double reach_ = kInfinity;
  std::vector<Neighbour> members_;
};

}  // namespace causalgp::matching
