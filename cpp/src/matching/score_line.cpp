#include "score_line.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace causalgp::matching {
namespace {

std::int64_t follow(std::vector<std::int64_t>& next, std::int64_t position) {
  while (next[position] != position) {
    next[position] = next[next[position]];
    position = next[position];
  }
  return position;
}

constexpr std::int64_t kRowsPerBucket = 8;

std::int64_t last_bucketed_stratum(const Rows& rows) {
  if (!rows.stratum || rows.count == 0) return 0;
  return std::clamp<std::int64_t>(*std::max_element(rows.stratum, rows.stratum + rows.count), 0, rows.count);
}

}  // namespace

ScoreLine::ScoreLine(const Rows& candidates, double caliper)
    : caliper_(caliper),
      last_stratum_(last_bucketed_stratum(candidates)),
      grid_(candidates.score, candidates.count, candidates.count / kRowsPerBucket / (last_stratum_ + 1) + 1),
      bucket_starts_((last_stratum_ + 1) * grid_.size() + 1),
      entries_(candidates.count + 2, {0, kInfinity, -1}),
      free_below_(entries_.size()) {
  const auto entry_of = [&](std::int64_t row) {
    return Entry{stratum_of(candidates, row), candidates.score[row], row};
  };
  // A counting sort into buckets, which fills each from its end and leaves the first sentinel alone.
  bucket_starts_[0] = 1;
  for (std::int64_t row = 0; row < candidates.count; ++row) ++bucket_starts_[bucket(entry_of(row))];
  std::partial_sum(bucket_starts_.begin(), bucket_starts_.end(), bucket_starts_.begin());
  for (std::int64_t row = candidates.count - 1; row >= 0; --row) {
    const Entry entry = entry_of(row);
    entries_[--bucket_starts_[bucket(entry)]] = entry;
  }
  const auto in_order = [](const Entry& a, const Entry& b) {
    return std::tie(a.stratum, a.score, a.row) < std::tie(b.stratum, b.score, b.row);
  };
  for (std::size_t k = 0; k + 1 < bucket_starts_.size(); ++k) {
    const auto begin = entries_.begin() + bucket_starts_[k];
    const auto end = entries_.begin() + bucket_starts_[k + 1];
    if (!std::is_sorted(begin, end, in_order)) std::sort(begin, end, in_order);
  }
  std::iota(free_below_.begin(), free_below_.end(), 0);
  free_above_ = free_below_;
}

bool ScoreLine::precedes(const Entry& a, const Entry& b) {
  return a.stratum != b.stratum ? a.stratum < b.stratum : a.score < b.score;
}

std::int64_t ScoreLine::bucket(const Entry& entry) const {
  if (entry.stratum < 0) return 0;
  if (entry.stratum > last_stratum_) return (last_stratum_ + 1) * grid_.size() - 1;
  return entry.stratum * grid_.size() + grid_.cell(entry.score);
}

std::int64_t ScoreLine::first_not_below(const Entry& query) const {
  const std::int64_t k = bucket(query);
  return std::partition_point(entries_.begin() + bucket_starts_[k], entries_.begin() + bucket_starts_[k + 1],
                              [&](const Entry& entry) { return precedes(entry, query); }) -
         entries_.begin();
}

double ScoreLine::distance(const Entry& query, std::int64_t position) const {
  const Entry& entry = entries_[position];
  const double gap = std::abs(entry.score - query.score);
  if (entry.stratum != query.stratum || gap > caliper_) return kInfinity;
  return gap;
}

Neighbour ScoreLine::take_nearest(const Rows& focal, std::int64_t row) {
  const Entry query{stratum_of(focal, row), focal.score[row], row};
  const std::int64_t start = first_not_below(query);
  const std::int64_t below = follow(free_below_, start - 1);
  const std::int64_t above = follow(free_above_, start);
  const double to_below = distance(query, below);
  const double to_above = distance(query, above);
  if (to_below == kInfinity && to_above == kInfinity) return {};
  // Always favouring one side would shift the matched scores. For shuffled rows, parity is a fair coin.
  const bool goes_below =
      to_below == to_above ? (entries_[below].row + entries_[above].row) % 2 == 0 : to_below < to_above;
  const std::int64_t taken = goes_below ? below : above;
  free_below_[taken] = taken - 1;
  free_above_[taken] = taken + 1;
  return {std::min(to_below, to_above), entries_[taken].row};
}

void ScoreLine::collect(const Rows& focal, std::int64_t row, Shortlist& shortlist) const {
  const Entry query{stratum_of(focal, row), focal.score[row], row};
  std::int64_t above = first_not_below(query);
  std::int64_t below = above - 1;
  while (true) {
    const double to_below = distance(query, below);
    const double to_above = distance(query, above);
    const double nearest = std::min(to_below, to_above);
    if (nearest == kInfinity || nearest > shortlist.reach()) return;
    shortlist.offer({nearest, entries_[to_below < to_above ? below-- : above++].row});
  }
}

}  // namespace causalgp::matching
