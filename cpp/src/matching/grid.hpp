#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace causalgp::matching {

// Equal cells over the bulk of some values, with the tails in the two end cells. A larger value is never in
// an earlier cell, so sorting within cells sorts the whole.
class Grid {
 public:
  Grid(const double* values, std::int64_t count, std::int64_t size) : size_(size) {
    constexpr std::int64_t kSampleSize = 1024;
    std::vector<double> sample;
    for (std::int64_t i = 0; i < count; i += count / kSampleSize + 1) sample.push_back(values[i]);
    if (sample.empty()) return;
    std::sort(sample.begin(), sample.end());
    const std::size_t tail = sample.size() / 256;
    low_ = sample[tail];
    // abs, because -0.0 may sort after 0.0.
    scale_ = static_cast<double>(size) / std::abs(sample[sample.size() - 1 - tail] - low_);
  }

  std::int64_t size() const { return size_; }

  std::int64_t cell(double value) const {
    // With no spread the scale is infinite; this order of arguments sends 0 × ∞ to the first cell.
    const double position = std::max(0.0, (value - low_) * scale_);
    return static_cast<std::int64_t>(std::min(position, static_cast<double>(size_ - 1)));
  }

 private:
  std::int64_t size_;
  double low_ = 0;
  double scale_ = 0;
};

}  // namespace causalgp::matching
