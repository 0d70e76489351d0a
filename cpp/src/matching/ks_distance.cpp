// A histogram gives the gap at each bin's edge and bounds it inside, so only a few bins need sorting.
#include <algorithm>
#include <cmath>

#include "causalgp/matching.hpp"
#include "grid.hpp"
#include "search.hpp"

namespace causalgp::matching {
namespace {

using Pair = std::array<double, 2>;

struct Bin {
  Pair net{};    // The sum of the rows' masses
  Pair gross{};  // The sum of their absolute values
  double lowest = kInfinity;
  double highest = -kInfinity;
};

struct Row {
  double value;
  Pair mass;
};

void add(Pair& total, const Pair& mass) { total = {total[0] + mass[0], total[1] + mass[1]}; }

void widen(Pair& largest, const Pair& gap) {
  largest = {std::max(largest[0], std::abs(gap[0])), std::max(largest[1], std::abs(gap[1]))};
}

// Whether the gap could exceed `largest` inside a bin that it enters at `start`.
bool could_exceed(const Bin& bin, const Pair& start, const Pair& largest) {
  const auto reach = [&](int k) { return std::abs(start[k] + bin.net[k] / 2) + bin.gross[k] / 2; };
  return bin.lowest < bin.highest && (reach(0) > largest[0] || reach(1) > largest[1]);
}

}  // namespace

Pair ks_distances(const double* values, const double* masses, std::int64_t count) {
  constexpr std::int64_t kRowsPerBin = 16;
  constexpr std::int64_t kCachedBins = 16384;
  const Grid grid(values, count, std::min(count / kRowsPerBin + 1, kCachedBins));
  const auto mass_of = [&](std::int64_t row) { return Pair{masses[2 * row], masses[2 * row + 1]}; };
  std::vector<Bin> bins(grid.size());
  for (std::int64_t row = 0; row < count; ++row) {
    const double value = values[row];
    const Pair mass = mass_of(row);
    Bin& bin = bins[grid.cell(value)];
    add(bin.net, mass);
    add(bin.gross, {std::abs(mass[0]), std::abs(mass[1])});
    bin.lowest = std::min(bin.lowest, value);
    bin.highest = std::max(bin.highest, value);
  }

  Pair largest{};
  std::vector<Pair> starts(bins.size());
  for (std::size_t k = 1; k < bins.size(); ++k) {
    starts[k] = starts[k - 1];
    add(starts[k], bins[k - 1].net);
    widen(largest, starts[k]);
  }
  std::vector<char> is_open(bins.size());
  for (std::size_t k = 0; k < bins.size(); ++k) {
    is_open[k] = static_cast<char>(could_exceed(bins[k], starts[k], largest));
  }

  std::vector<Row> rows;
  for (std::int64_t row = 0; row < count; ++row) {
    if (is_open[grid.cell(values[row])]) rows.push_back({values[row], mass_of(row)});
  }
  std::sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) { return a.value < b.value; });
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Pair& gap = starts[grid.cell(rows[i].value)];
    add(gap, rows[i].mass);
    if (i + 1 == rows.size() || rows[i + 1].value > rows[i].value) widen(largest, gap);
  }
  return largest;
}

}  // namespace causalgp::matching
