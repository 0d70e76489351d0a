// Bounds for depth 3, from every three cuts at once.
//
// Let D be the loss of action a less that of b, summed over a quadrant's rows up to a third cut. Giving a to
// those rows and b to the others loses the quadrant's total under b plus D, and the reverse its total under a
// less D. So only the range of D over the third cuts matters. Losses are rounded down to integers, eight of
// which fit a vector, and the third cut may leave too few rows: both can only lower the result.
#include <limits>
#include <numeric>

#include "policy/bounds.hpp"

namespace causalgp::policy {
namespace {

using Whole = std::int32_t;
using Wholes = std::vector<Whole>;
constexpr std::ptrdiff_t kMostBins = std::numeric_limits<std::uint8_t>::max() + 1;
constexpr std::ptrdiff_t kLanes = 8;
// Neighbouring cuts of the second feature.
using Lanes [[gnu::vector_size(kLanes * sizeof(Whole)), gnu::aligned(alignof(Whole)), gnu::may_alias]] =
    Whole;

// Read from position kLanes - k, it masks the lanes below k.
constexpr std::array<Whole, 2 * kLanes> kFromLane{0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, -1, -1, -1, -1};

// The ranges of D in all quadrants of two features.
class Ranges {
 public:
  Ranges(const Feature& first, const Feature& second)
      : second_(second),
        first_cuts_(first.cuts),
        blocks_((second.cuts + kLanes - 1) / kLanes),
        starts_(((first.cuts + 1) * (second.cuts + 1)) + 1),
        order_(first.bins.size()),
        second_bins_(order_.size()),
        differences_(order_.size()) {
    const auto cell = [&](std::size_t i) { return (first.bins[i] * (second.cuts + 1)) + second.bins[i]; };
    for (std::size_t i = 0; i < order_.size(); ++i) ++starts_[cell(i) + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    Wholes next = starts_;
    for (std::size_t i = 0; i < order_.size(); ++i) order_[next[cell(i)]++] = static_cast<Whole>(i);
    for (std::size_t i = 0; i < order_.size(); ++i) second_bins_[i] = second.bins[order_[i]];
  }

  // Finds the ranges for actions a and b of `losses` (rows, width), over the cuts of all `features`.
  void measure(const Wholes& losses, std::ptrdiff_t width, std::ptrdiff_t a, std::ptrdiff_t b,
               const std::vector<Feature>& features) {
    for (std::size_t i = 0; i < order_.size(); ++i) {
      differences_[i] = losses[(order_[i] * width) + a] - losses[(order_[i] * width) + b];
    }
    ranges_.assign(first_cuts_ * blocks_ * 8 * kLanes, 0);
    for (const Feature& third : features) {
      stop_if_asked();
#ifdef __x86_64__
      if (__builtin_cpu_supports("avx2")) {
        widen_with_avx2(third);
        continue;
      }
#endif
      widen(third);
    }
  }

  // The (least, greatest) D in a quadrant of cuts s and t.
  std::pair<Whole, Whole> at(std::ptrdiff_t s, std::ptrdiff_t t, std::ptrdiff_t quadrant) const {
    const std::ptrdiff_t place =
        (((((s * blocks_) + (t / kLanes)) * 4) + quadrant) * 2 * kLanes) + (t % kLanes);
    return {ranges_[place], ranges_[place + kLanes]};
  }

 private:
#ifdef __x86_64__
  [[gnu::target("avx2")]] void widen_with_avx2(const Feature& third) { widen(third); }
#endif

  // Sweeps the first cut upwards, adding the rows that it passes.
  [[gnu::always_inline]] void widen(const Feature& third) {
    const std::ptrdiff_t bins = third.cuts + 1;
    const std::ptrdiff_t blocks = blocks_;
    const std::ptrdiff_t line = blocks * kLanes;
    const std::uint8_t* const third_bins = third.bins.data();
    const std::uint8_t* const second_bins = second_bins_.data();
    const Whole* const order = order_.data();
    const Whole* const differences = differences_.data();
    sum_all_rows(third);
    const std::ptrdiff_t stride = blocks + 1;  // The last bin can lie past the last block.
    passed_.assign(bins * stride * kLanes, 0);
    passed_total_.assign(bins, 0);
    Whole* const passed_total = passed_total_.data();
    Lanes* const passed = reinterpret_cast<Lanes*>(passed_.data());
    Lanes* range = reinterpret_cast<Lanes*>(ranges_.data());  // `auto` would forget the alignment.
    // For each third cut: D on each side of the first cut, and `both` as the block before left it.
    std::array<Whole, 2> sides[kMostBins];
    Lanes carried[kMostBins];

    for (std::ptrdiff_t s = 0, i = 0; s < first_cuts_; ++s) {
      for (const std::ptrdiff_t end = starts_[(s + 1) * (second_.cuts + 1)]; i < end; ++i) {
        const std::ptrdiff_t bin = third_bins[order[i]];
        const Whole difference = differences[i];
        const std::ptrdiff_t second = second_bins[i];
        passed_total[bin] += difference;
        passed[(bin * stride) + (second / kLanes)] +=
            *reinterpret_cast<const Lanes*>(&kFromLane[kLanes - (second % kLanes)]) & difference;
      }
      Whole lower = 0;
      for (std::ptrdiff_t u = 0; u < third.cuts; ++u) {
        lower += passed_total[u];
        sides[u] = {lower, all_[(u * (line + 1)) + line] - lower};
        carried[u] = Lanes{};
      }
      for (std::ptrdiff_t block = 0; block < blocks; ++block, range += 8) {
        Lanes held[8];  // The least and the greatest in each quadrant, kept in registers.
#pragma GCC unroll 8
        for (int k = 0; k < 8; ++k) held[k] = range[k];
        Lanes within{};
        const Whole* all = all_.data() + (block * kLanes);
        for (std::ptrdiff_t u = 0; u < third.cuts; ++u, all += line + 1) {
          within += passed[(u * stride) + block];
          const Lanes both = within + carried[u][kLanes - 1];
          carried[u] = both;
          const Lanes second = *reinterpret_cast<const Lanes*>(all) - both;
          const Lanes sums[4] = {both, sides[u][0] - both, second, sides[u][1] - second};
#pragma GCC unroll 4
          for (std::ptrdiff_t q = 0; q < 4; ++q) {
            const Lanes sum = sums[q];
            const Lanes least = held[2 * q];
            const Lanes greatest = held[(2 * q) + 1];
            held[2 * q] = sum < least ? sum : least;
            held[(2 * q) + 1] = sum > greatest ? sum : greatest;
          }
        }
#pragma GCC unroll 8
        for (int k = 0; k < 8; ++k) range[k] = held[k];
      }
    }
  }

  [[gnu::always_inline]] void sum_all_rows(const Feature& third) {
    const std::ptrdiff_t line = (blocks_ * kLanes) + 1;
    all_.assign((third.cuts + 1) * line, 0);
    for (std::size_t i = 0; i < order_.size(); ++i) {
      all_[(third.bins[order_[i]] * line) + second_bins_[i]] += differences_[i];
    }
    for (std::ptrdiff_t u = 0; u < third.cuts; ++u) {
      Whole* const sums = &all_[u * line];
      std::partial_sum(sums, sums + line, sums);
      for (std::ptrdiff_t t = 0; u > 0 && t < line; ++t) sums[t] += sums[t - line];
    }
  }

  const Feature& second_;
  std::ptrdiff_t first_cuts_;
  std::ptrdiff_t blocks_;
  Wholes starts_;  // Of each two bins, in `order_`.
  Wholes order_;   // The rows by first bin, then second. The next two follow this order.
  std::vector<std::uint8_t> second_bins_;
  Wholes differences_;
  Wholes ranges_;  // (first cut, block, quadrant, least or greatest, lane)
  Wholes all_;     // (third cut, second cut and then no cut): D of all rows up to both.
  Wholes passed_;  // (third bin, second cut): D of the passed rows in that bin, from the block's start to
                   // that cut.
  Wholes passed_total_;  // (third bin)
};

// The losses in whole multiples of `unit`, which is set so that no sum or difference overflows.
Wholes round_down(const Sample& sample, double& unit) {
  constexpr double kLargestSum = 0x1p30;
  Wholes wholes(sample.losses.size(), 1);
  unit = std::max(worst_loss(sample) / kLargestSum, std::numeric_limits<double>::min());
  for (std::ptrdiff_t i = 0; i < sample.rows; ++i) {
    for (std::ptrdiff_t k = i * sample.width(); k < (i * sample.width()) + sample.actions; ++k) {
      wholes[k] = static_cast<Whole>(sample.losses[k] / unit);
    }
  }
  return wholes;
}

}  // namespace

std::vector<Sides> twice_split_bounds(const Sample& sample, std::ptrdiff_t min_rows) {
  double unit = 0;
  const Wholes losses = round_down(sample, unit);
  return split_sides(sample.features, [&](const Feature& first, const Feature& second) {
    const Quadrants quadrants(first, second, losses, sample.width());
    Ranges ranges(first, second);
    std::vector<std::array<double, 4>> least(first.cuts * second.cuts,
                                             {HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL});
    const auto give_to_each = [&](std::ptrdiff_t s, std::ptrdiff_t t, std::ptrdiff_t a, std::ptrdiff_t b) {
      const std::array<Whole, 4> under_a = quadrants.at(s, t, a);
      const std::array<Whole, 4> under_b = quadrants.at(s, t, b);
      const std::array<Whole, 4> rows = quadrants.at(s, t, sample.actions);
      for (int q = 0; q < 4; ++q) {
        if (rows[q] < min_rows) continue;
        const auto [low, high] = rows[q] < 2 * min_rows ? std::pair<Whole, Whole>() : ranges.at(s, t, q);
        double& loss = least[(s * second.cuts) + t][q];
        loss = std::min(loss, unit * std::min(under_b[q] + low, under_a[q] - high));
      }
    };
    for (std::ptrdiff_t a = 0; a < sample.actions; ++a) {
      for (std::ptrdiff_t b = 0; b < a; ++b) {
        ranges.measure(losses, sample.width(), a, b, sample.features);
        for (std::ptrdiff_t s = 0; s < first.cuts; ++s) {
          for (std::ptrdiff_t t = 0; t < second.cuts; ++t) give_to_each(s, t, a, b);
        }
      }
    }
    return fold_quadrants(first, second,
                          [&](std::ptrdiff_t s, std::ptrdiff_t t) { return least[(s * second.cuts) + t]; });
  });
}

}  // namespace causalgp::policy
