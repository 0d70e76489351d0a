// Sums over the four quadrants that a cut of one feature and a cut of another make.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <utility>

#include "parallel.hpp"
#include "policy/sample.hpp"

namespace causalgp::policy {

template <typename Value>
class Quadrants {
 public:
  // `values` is (rows, width), row-major.
  Quadrants(const Feature& first, const Feature& second, const std::vector<Value>& values,
            std::ptrdiff_t width)
      : first_cuts_(first.cuts),
        second_cuts_(second.cuts),
        width_(width),
        sums_((first.cuts + 1) * (second.cuts + 1) * width) {
    // A width known to the compiler halves the time, and these are those of two and of three actions.
    if (width == 3) {
      accumulate(first, second, values.data(), std::integral_constant<std::ptrdiff_t, 3>());
    } else if (width == 4) {
      accumulate(first, second, values.data(), std::integral_constant<std::ptrdiff_t, 4>());
    } else {
      accumulate(first, second, values.data(), width);
    }
  }

  // One column's sums at cuts s and t: up to both, up to s alone, up to t alone, and above both.
  std::array<Value, 4> at(std::ptrdiff_t s, std::ptrdiff_t t, std::ptrdiff_t column) const {
    const Value both = sums_[place(s, t) + column];
    const Value first = sums_[place(s, second_cuts_) + column] - both;
    const Value second = sums_[place(first_cuts_, t) + column] - both;
    return {both, first, second, sums_[place(first_cuts_, second_cuts_) + column] - both - first - second};
  }

 private:
  std::ptrdiff_t place(std::ptrdiff_t s, std::ptrdiff_t t) const {
    return ((s * (second_cuts_ + 1)) + t) * width_;
  }

  template <typename Width>
  void accumulate(const Feature& first, const Feature& second, const Value* values, Width width) {
    const auto add = [width](Value* __restrict to, const Value* __restrict from) {
      for (std::ptrdiff_t k = 0; k < width; ++k) to[k] += from[k];
    };
    const std::ptrdiff_t line = (second_cuts_ + 1) * width;
    for (std::size_t i = 0; i < first.bins.size(); ++i, values += width) {
      add(&sums_[(first.bins[i] * line) + (second.bins[i] * width)], values);
    }
    for (std::ptrdiff_t s = 0; s <= first_cuts_; ++s) {
      Value* const sums = &sums_[s * line];
      for (std::ptrdiff_t k = width; k < line; k += width) add(sums + k, sums + k - width);
      for (std::ptrdiff_t k = 0; s > 0 && k < line; ++k) sums[k] += sums[k - line];
    }
  }

  std::ptrdiff_t first_cuts_;
  std::ptrdiff_t second_cuts_;
  std::ptrdiff_t width_;
  std::vector<Value> sums_;
};

// For each cut, the least loss of its (lower, upper) side.
using Sides = std::vector<std::array<double, 2>>;

inline void lower_to(std::array<double, 2>& sides, double lower, double upper) {
  sides = {std::min(sides[0], lower), std::min(sides[1], upper)};
}

// The Sides of both features, given the losses of the quadrants at each two cuts, in the order of Quadrants.
template <typename Losses>
std::array<Sides, 2> fold_quadrants(const Feature& first, const Feature& second, const Losses& losses) {
  std::array<Sides, 2> sides{Sides(first.cuts, {HUGE_VAL, HUGE_VAL}),
                             Sides(second.cuts, {HUGE_VAL, HUGE_VAL})};
  for (std::ptrdiff_t s = 0; s < first.cuts; ++s) {
    for (std::ptrdiff_t t = 0; t < second.cuts; ++t) {
      const std::array<double, 4> loss = losses(s, t);
      lower_to(sides[0][s], loss[0] + loss[1], loss[2] + loss[3]);
      lower_to(sides[1][t], loss[0] + loss[2], loss[1] + loss[3]);
    }
  }
  return sides;
}

// Each feature's Sides when each side is split by the best of all cuts. A quadrant is the same whichever of
// its cuts is asked first, so `of_pair(first, second)` is called once for two features, the finer one second.
template <typename OfPair>
std::vector<Sides> split_sides(const std::vector<Feature>& features, const OfPair& of_pair) {
  const auto count = static_cast<std::ptrdiff_t>(features.size());
  std::vector<Sides> best;
  best.reserve(count);
  for (const Feature& feature : features) best.emplace_back(feature.cuts, std::array{HUGE_VAL, HUGE_VAL});
  std::mutex mutex;  // A minimum does not depend on the order of arrival.
  parallel_for(count * count, [&](std::ptrdiff_t index) {
    const std::array<std::ptrdiff_t, 2> pair{index / count, index % count};
    if (std::pair(features[pair[0]].cuts, pair[0]) > std::pair(features[pair[1]].cuts, pair[1])) return;
    const std::array<Sides, 2> found = of_pair(features[pair[0]], features[pair[1]]);
    const std::scoped_lock lock(mutex);
    for (int k = 0; k < 2; ++k) {
      for (std::size_t cut = 0; cut < found[k].size(); ++cut) {
        lower_to(best[pair[k]][cut], found[k][cut][0], found[k][cut][1]);
      }
    }
  });
  return best;
}

}  // namespace causalgp::policy
