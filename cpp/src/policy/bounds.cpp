#include "policy/bounds.hpp"

namespace causalgp::policy {
namespace {

// The loss of each quadrant as a leaf.
std::array<double, 4> leaf_losses(const Quadrants<double>& quadrants, std::ptrdiff_t s, std::ptrdiff_t t,
                                  std::ptrdiff_t actions, std::ptrdiff_t min_rows) {
  std::array<double, 4> least = quadrants.at(s, t, 0);
  for (std::ptrdiff_t action = 1; action < actions; ++action) {
    const std::array<double, 4> loss = quadrants.at(s, t, action);
    for (int q = 0; q < 4; ++q) least[q] = std::min(least[q], loss[q]);
  }
  const std::array<double, 4> rows = quadrants.at(s, t, actions);
  for (int q = 0; q < 4; ++q) least[q] = rows[q] < static_cast<double>(min_rows) ? HUGE_VAL : least[q];
  return least;
}

std::vector<Sides> leaf_sides(const Sample& sample, std::ptrdiff_t min_rows) {
  const Feature everyone{0, std::vector<std::uint8_t>(sample.rows)};
  std::vector<Sides> sides(sample.features.size());
  parallel_for(static_cast<std::ptrdiff_t>(sides.size()), [&](std::ptrdiff_t j) {
    const Quadrants quadrants(sample.features[j], everyone, sample.losses, sample.width());
    for (std::ptrdiff_t cut = 0; cut < sample.features[j].cuts; ++cut) {
      const std::array<double, 4> loss = leaf_losses(quadrants, cut, 0, sample.actions, min_rows);
      sides[j].push_back({loss[0], loss[2]});
    }
  });
  return sides;
}

std::vector<Sides> once_split_sides(const Sample& sample, std::ptrdiff_t min_rows) {
  return split_sides(sample.features, [&](const Feature& first, const Feature& second) {
    const Quadrants quadrants(first, second, sample.losses, sample.width());
    return fold_quadrants(first, second, [&](std::ptrdiff_t s, std::ptrdiff_t t) {
      return leaf_losses(quadrants, s, t, sample.actions, min_rows);
    });
  });
}

}  // namespace

ByCut root_bounds(const Sample& sample, int depth, const Terms& terms) {
  std::vector<Sides> sides = leaf_sides(sample, terms.min_rows);
  std::vector<Sides> split;
  if (depth == 2) split = once_split_sides(sample, terms.min_rows);
  if (depth == 3) split = twice_split_bounds(sample, terms.min_rows);
  // A tree of depth 3 has at least three splits, wherever they lie.
  const double side_price = depth == 2 ? terms.split_price : 0;
  const double root_price = depth == 3 ? 3 * terms.split_price : terms.split_price;
  ByCut bounds(sides.size());
  for (std::size_t j = 0; j < sides.size(); ++j) {
    for (std::size_t cut = 0; cut < sides[j].size(); ++cut) {
      std::array<double, 2>& side = sides[j][cut];
      if (depth > 1) lower_to(side, split[j][cut][0] + side_price, split[j][cut][1] + side_price);
      bounds[j].push_back(side[0] + side[1] + root_price);
    }
  }
  return bounds;
}

}  // namespace causalgp::policy
