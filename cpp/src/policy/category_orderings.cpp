#include <algorithm>
#include <bitset>
#include <cmath>
#include <set>

#include "indices.hpp"
#include "policy/orderings.hpp"

namespace causalgp::policy {
namespace {

// A bin for each group of rows: those with one level, or the gaps.
using Chain = std::vector<std::uint8_t>;

// Chains whose cuts part the groups in every possible way.
std::vector<Chain> all_partitions(Index groups) {
  using Set = std::bitset<kMaxFreeLevels>;
  std::vector<Set> sets;  // Those without the last group: the other side of each has it.
  for (unsigned bits = 1; bits < 1U << static_cast<unsigned>(groups - 1); ++bits) sets.emplace_back(bits);
  std::stable_sort(sets.begin(), sets.end(), [](Set a, Set b) { return a.count() < b.count(); });
  std::vector<std::vector<Set>> nests;
  for (const Set set : sets) {
    const auto fitting = std::find_if(nests.begin(), nests.end(),
                                      [&](const auto& nest) { return (nest.back() & ~set).none(); });
    (fitting == nests.end() ? nests.emplace_back() : *fitting).push_back(set);
  }
  std::vector<Chain> chains(nests.size(), Chain(groups));
  for (std::size_t k = 0; k < nests.size(); ++k) {
    for (const Set set : nests[k]) {
      for (Index group = 0; group < groups; ++group) chains[k][group] += set[group] ? 0 : 1;
    }
  }
  return chains;
}

// Chains that part each of the commonest groups from the rest, two to a chain. `sums` is (groups, width).
std::vector<Chain> lone_groups(const Matrix& sums) {
  const Index groups = sums.rows();
  const std::vector<Index> order = leading(sums.rightCols<1>(), groups);
  std::vector<Chain> chains;
  for (Index k = 0; k < std::min<Index>(groups, kMaxThresholds); ++k) {
    if (k % 2 == 0) chains.emplace_back(groups, 1);
    chains.back()[order[k]] = k % 2 == 0 ? 0 : 2;
  }
  return chains;
}

// The groups in order of their mean loss under action a less that under b, with a cut where it changes sign.
Chain by_advantage(const Matrix& sums, Index a, Index b) {
  const Vector mean = (sums.col(a) - sums.col(b)).cwiseQuotient(sums.rightCols<1>());
  const Index groups = mean.size();
  const std::vector<Index> order = leading(-mean, groups);
  const Index groups_per_bin = (groups + kMaxThresholds - 1) / kMaxThresholds;
  Chain chain(groups);
  for (Index k = 1; k < groups; ++k) {
    const bool cut = k % groups_per_bin == 0 || (mean[order[k - 1]] < 0 && mean[order[k]] >= 0);
    chain[order[k]] = chain[order[k - 1]] + (cut ? 1 : 0);
  }
  return chain;
}

std::vector<Chain> chosen_partitions(const std::vector<Index>& group_of, Index groups, const Sample& sample) {
  Matrix sums = Matrix::Zero(groups, sample.width());
  for (Index i = 0; i < sample.rows; ++i) {
    for (Index k = 0; k < sample.width(); ++k)
      sums(group_of[i], k) += sample.losses[(i * sample.width()) + k];
  }
  std::vector<Chain> chains = lone_groups(sums);
  for (Index a = 0; a < sample.actions; ++a) {
    for (Index b = 0; b < a; ++b) chains.push_back(by_advantage(sums, a, b));
  }
  return chains;
}

// `levels` holds each group's level; a group after them is the gaps.
Ordering ordering_of(const Chain& chain, Index column, const std::vector<Index>& levels,
                     const std::vector<Index>& group_of) {
  Ordering ordering;
  ordering.feature.cuts = *std::max_element(chain.begin(), chain.end());
  for (const Index group : group_of) ordering.feature.bins.push_back(chain[group]);
  for (Index cut = 0; cut < ordering.feature.cuts; ++cut) {
    // With no level to list, the question is of a number that no level is below.
    Question question{column, -HUGE_VAL, {}, chain.size() > levels.size() && chain.back() <= cut};
    for (std::size_t group = 0; group < levels.size(); ++group) {
      if (chain[group] <= cut) question.levels.push_back(levels[group]);
    }
    ordering.questions.push_back(std::move(question));
  }
  return ordering;
}

}  // namespace

std::vector<Ordering> category_orderings(Index column, const std::vector<double>& values,
                                         const Sample& sample) {
  std::set<Index> seen;
  for (const double value : values) {
    if (!std::isnan(value)) seen.insert(static_cast<Index>(value));
  }
  const std::vector<Index> levels(seen.begin(), seen.end());
  std::vector<Index> group_of;
  group_of.reserve(values.size());
  for (const double value : values) {
    const auto place = std::isnan(value)
                           ? levels.end()
                           : std::lower_bound(levels.begin(), levels.end(), static_cast<Index>(value));
    group_of.push_back(place - levels.begin());
  }
  const Index groups = *std::max_element(group_of.begin(), group_of.end()) + 1;
  std::vector<Ordering> orderings;
  for (const Chain& chain :
       groups <= kMaxFreeLevels ? all_partitions(groups) : chosen_partitions(group_of, groups, sample)) {
    orderings.push_back(ordering_of(chain, column, levels, group_of));
  }
  return orderings;
}

}  // namespace causalgp::policy
