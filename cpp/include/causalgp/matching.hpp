// Nearest-neighbour matching, on a score or in Euclidean space, in memory linear in the rows, and the
// distance between distributions by which its balance is judged.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

namespace causalgp::matching {

// A view of one side of a matching problem. Every value must be finite.
struct Rows {
  std::int64_t count = 0;
  // With no dimensions the distance is the difference in score; otherwise it is Euclidean.
  std::int64_t dimension = 0;
  const double* coordinates = nullptr;    // (count, dimension), row-major
  const double* score = nullptr;          // (count,); optional given coordinates and no caliper
  const std::int64_t* stratum = nullptr;  // (count,); optional. Links never cross strata
};

struct Options {
  std::int64_t ratio = 1;                                    // Candidates wanted for each focal row
  double caliper = std::numeric_limits<double>::infinity();  // Largest allowed difference in score
  std::function<void()> check_interrupt;                     // Called now and then; throw to stop
};

// Link k joins focal row focal[k] to candidate row candidate[k].
struct Links {
  std::vector<std::int64_t> focal;
  std::vector<std::int64_t> candidate;
  std::vector<double> distance;
};

// Matching without replacement. Focal rows take turns, in the order given, at the nearest free candidate;
// every row has its first before any has a second. Ties depend on the order of the candidates: shuffle them.
// Throws std::invalid_argument if the two sides or the options do not fit together.
Links match_greedily(const Rows& focal, const Rows& candidates, const Options& options);

// Matching with replacement. Candidate j stands for multiplicity[j] >= 1 identical rows, which keeps heavy
// ties linear. Each focal row is linked to the nearest candidates that stand for `ratio` rows, and to any
// as near as the last of them, up to rounding. Links are sorted by focal row, then distance, then candidate.
Links match_nearest(const Rows& focal, const Rows& candidates, const std::int64_t* multiplicity,
                    const Options& options);

// The largest gap between two groups' distribution functions of `values` (count,), under two weightings.
// Each column of `masses` (count, 2), row-major, sums to 1 over one group and to -1 over the other.
std::array<double, 2> ks_distances(const double* values, const double* masses, std::int64_t count);

}  // namespace causalgp::matching
