#include "causalgp/matching.hpp"

#include <cstddef>
#include <numeric>
#include <stdexcept>

#include "point_tree.hpp"
#include "score_line.hpp"

namespace causalgp::matching {
namespace {

void validate(const Rows& focal, const Rows& candidates, const Options& options) {
  if (options.ratio < 1) throw std::invalid_argument("the ratio must be at least 1");
  if (!(options.caliper >= 0)) throw std::invalid_argument("the caliper must not be negative");
  if (focal.dimension != candidates.dimension)
    throw std::invalid_argument("the two sides differ in dimension");
  for (const Rows& rows : {focal, candidates}) {
    if (rows.count == 0) continue;
    if (rows.dimension > 0 && !rows.coordinates) throw std::invalid_argument("coordinates are missing");
    if ((rows.dimension == 0 || options.caliper < kInfinity) && !rows.score) {
      throw std::invalid_argument("scores are missing");
    }
  }
}

void poll(const Options& options, std::int64_t searches) {
  constexpr std::int64_t kSearchesBetweenChecks = 16;
  if (options.check_interrupt && searches % kSearchesBetweenChecks == 0) options.check_interrupt();
}

void append(Links& links, std::int64_t row, const Neighbour& neighbour) {
  links.focal.push_back(row);
  links.candidate.push_back(neighbour.row);
  links.distance.push_back(neighbour.distance);
}

template <typename Index>
Links take_turns(const Rows& focal, Index index, const Options& options) {
  Links links;
  std::int64_t searches = 0;
  // Candidates only ever leave, so a row that finds none sits out the later rounds.
  std::vector<std::int64_t> waiting(focal.count);
  std::iota(waiting.begin(), waiting.end(), 0);
  for (std::int64_t round = 0; round < options.ratio && !waiting.empty(); ++round) {
    const auto round_start = static_cast<std::ptrdiff_t>(links.focal.size());
    for (const std::int64_t row : waiting) {
      poll(options, searches++);
      const Neighbour neighbour = index.take_nearest(focal, row);
      if (neighbour.row >= 0) append(links, row, neighbour);
    }
    waiting.assign(links.focal.begin() + round_start, links.focal.end());
  }
  return links;
}

template <typename Index>
Links collect_each(const Rows& focal, const Index& index, Shortlist shortlist, const Options& options) {
  Links links;
  for (std::int64_t row = 0; row < focal.count; ++row) {
    poll(options, row);
    shortlist.clear();
    index.collect(focal, row, shortlist);
    for (const Neighbour& neighbour : shortlist.members()) append(links, row, neighbour);
  }
  return links;
}

}  // namespace

Links match_greedily(const Rows& focal, const Rows& candidates, const Options& options) {
  validate(focal, candidates, options);
  if (focal.dimension == 0) return take_turns(focal, ScoreLine(candidates, options.caliper), options);
  return take_turns(focal, PointTree(candidates, options.caliper), options);
}

Links match_nearest(const Rows& focal, const Rows& candidates, const std::int64_t* multiplicity,
                    const Options& options) {
  validate(focal, candidates, options);
  if (candidates.count > 0 && !multiplicity) throw std::invalid_argument("multiplicities are missing");
  const Shortlist shortlist(multiplicity, options.ratio);
  if (focal.dimension == 0) {
    return collect_each(focal, ScoreLine(candidates, options.caliper), shortlist, options);
  }
  return collect_each(focal, PointTree(candidates, options.caliper), shortlist, options);
}

}  // namespace causalgp::matching
