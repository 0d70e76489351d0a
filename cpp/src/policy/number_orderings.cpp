#include <algorithm>
#include <cmath>
#include <numeric>

#include "policy/orderings.hpp"

namespace causalgp::policy {
namespace {

// The number in [low, high) with the fewest digits; of several, the one nearest the middle.
double roundest(double low, double high) {
  constexpr int kDigits = 15;  // As many as a double always holds.
  if (low <= 0 && high > 0) return 0;
  const int coarsest = static_cast<int>(std::log10(std::max(-low, high))) + 1;
  for (int exponent = coarsest; exponent > coarsest - kDigits; --exponent) {
    // Dividing by an exact power gives the double that the decimal is read as; multiplying by 0.1 does not.
    const double power = std::pow(10.0, std::abs(exponent));
    const double middle = (low / 2) + (high / 2);
    const double nearest = std::round(exponent < 0 ? middle * power : middle / power);
    for (const double multiple : {nearest, nearest - 1}) {
      const double number = exponent < 0 ? multiple / power : multiple * power;
      if (low <= number && number < high) return number;
    }
  }
  return low;
}

// Where each distinct value ends, on a scale of bins. A value that would fill more than a bin counts as one,
// so that a mass of ties takes no thresholds from the rest of the column.
std::vector<double> positions_in_bins(std::vector<double> counts) {
  std::vector<double> largest(kMaxThresholds);
  std::partial_sort_copy(counts.begin(), counts.end(), largest.begin(), largest.end(), std::greater());
  double rest = std::accumulate(counts.begin(), counts.end(), 0.0);
  double bins = kMaxThresholds + 1;
  for (const double count : largest) {
    if (count <= rest / bins) break;
    rest -= count;
    --bins;
  }
  for (double& count : counts) count = std::min(1.0, count * bins / rest);
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

std::vector<double> thresholds_of(std::vector<double> values) {
  constexpr double kLeeway = 0.25;  // How far, in bins, a threshold may leave its quantile to be rounder.
  std::sort(values.begin(), values.end());
  std::vector<double> distinct;
  std::vector<double> counts;
  for (const double value : values) {
    if (distinct.empty() || value != distinct.back()) {
      distinct.push_back(value);
      counts.push_back(0);
    }
    ++counts.back();
  }
  std::vector<double> thresholds;
  if (distinct.size() <= kMaxThresholds + 1) {
    for (std::size_t k = 1; k < distinct.size(); ++k)
      thresholds.push_back(roundest(distinct[k - 1], distinct[k]));
    return thresholds;
  }
  std::vector<double> ends = positions_in_bins(std::move(counts));
  ends.pop_back();
  for (int quantile = 1; quantile <= kMaxThresholds; ++quantile) {
    auto first = std::lower_bound(ends.begin(), ends.end(), quantile - kLeeway);
    auto stop = std::upper_bound(first, ends.end(), quantile + kLeeway);
    if (first == stop) {  // One value spans the leeway: cut at its nearer end.
      if (first == ends.end() || (first != ends.begin() && quantile - first[-1] < *first - quantile)) --first;
      stop = first + 1;
    }
    thresholds.push_back(roundest(distinct[first - ends.begin()], distinct[stop - ends.begin()]));
  }
  thresholds.erase(std::unique(thresholds.begin(), thresholds.end()), thresholds.end());
  return thresholds;
}

// How many of the sorted thresholds lie below the value, without the branches that a random value defeats.
std::uint8_t bin_of(double value, const std::vector<double>& thresholds) {
  std::size_t below = 0;
  for (std::size_t size = thresholds.size() + 1; size > 1; size -= size / 2) {
    below += static_cast<std::size_t>(thresholds[below + (size / 2) - 1] < value) * (size / 2);
  }
  return static_cast<std::uint8_t>(below);
}

}  // namespace

std::vector<Ordering> number_orderings(Index column, const std::vector<double>& values) {
  std::vector<double> recorded;
  std::copy_if(values.begin(), values.end(), std::back_inserter(recorded),
               [](double v) { return !std::isnan(v); });
  const bool has_gaps = !recorded.empty() && recorded.size() < values.size();
  const std::vector<double> thresholds = thresholds_of(std::move(recorded));

  Ordering gaps_first;
  for (const double threshold : thresholds) gaps_first.questions.push_back({column, threshold, {}, true});
  gaps_first.feature.cuts = static_cast<Index>(thresholds.size());
  gaps_first.feature.bins.reserve(values.size());
  for (const double value : values) gaps_first.feature.bins.push_back(bin_of(value, thresholds));
  if (!has_gaps) return {std::move(gaps_first)};

  Ordering gaps_last = gaps_first;
  gaps_last.questions.push_back({column, HUGE_VAL, {}, false});
  for (Question& question : gaps_last.questions) question.gaps = false;
  ++gaps_last.feature.cuts;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) gaps_last.feature.bins[i] = static_cast<std::uint8_t>(gaps_last.feature.cuts);
  }
  return {std::move(gaps_last), std::move(gaps_first)};
}

}  // namespace causalgp::policy
