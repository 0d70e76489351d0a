#pragma once

#include <cstdint>
#include <vector>

#include "grid.hpp"
#include "search.hpp"

namespace causalgp::matching {

// Candidates sorted by stratum and score. Taken ones are skipped through path-halved pointers, so a search
// costs O(log n) amortised however many are tied or gone.
class ScoreLine {
 public:
  ScoreLine(const Rows& candidates, double caliper);

  // Removes and returns the nearest free candidate that meets the constraints, if any.
  Neighbour take_nearest(const Rows& focal, std::int64_t row);
  // Offers the shortlist every candidate that could join it, taken or not.
  void collect(const Rows& focal, std::int64_t row, Shortlist& shortlist) const;

 private:
  struct Entry {
    std::int64_t stratum;
    double score;
    std::int64_t row;
  };

  static bool precedes(const Entry& a, const Entry& b);
  // Never decreases along the line, so that sorting and searching both stay within one small bucket.
  std::int64_t bucket(const Entry& entry) const;
  std::int64_t first_not_below(const Entry& query) const;
  // Infinite if the entry at `position` breaks a constraint.
  double distance(const Entry& query, std::int64_t position) const;

  double caliper_;
  std::int64_t last_stratum_;  // To have buckets of its own; any later ones share the last bucket
  Grid grid_;                  // The buckets of one stratum
  std::vector<std::int64_t> bucket_starts_;
  std::vector<Entry> entries_;  // With a sentinel at each end
  std::vector<std::int64_t> free_below_;
  std::vector<std::int64_t> free_above_;
};

}  // namespace causalgp::matching
