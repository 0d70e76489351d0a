// Rows as the search sees them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace causalgp::policy {

// An ordering of the rows into bins 0 ... cuts. Cut c parts the bins up to c from the rest.
struct Feature {
  std::ptrdiff_t cuts = 0;
  std::vector<std::uint8_t> bins;
};

struct Sample {
  std::ptrdiff_t rows = 0;
  std::ptrdiff_t actions = 0;
  // (rows, actions + 1), row-major: what each action loses beside the row's best, then a 1 that counts the
  // row.
  std::vector<double> losses;
  std::vector<Feature> features;

  std::ptrdiff_t width() const { return actions + 1; }
};

// The loss if every row had its worst action.
inline double worst_loss(const Sample& sample) {
  double sum = 0;
  for (auto row = sample.losses.begin(); row != sample.losses.end(); row += sample.width()) {
    sum += *std::max_element(row, row + sample.actions);
  }
  return sum;
}

// What a tree must satisfy, and pay.
struct Terms {
  std::ptrdiff_t min_rows = 1;
  double split_price = 0;  // Just above rounding, so that ties go to the smaller tree.
};

// A number for each cut of each feature.
using ByCut = std::vector<std::vector<double>>;

}  // namespace causalgp::policy
