#include "policy/best_plan.hpp"

#include <tuple>

#include "policy/bounds.hpp"

namespace causalgp::policy {
namespace {

// Sums of losses are trusted to this share of the worst loss.
constexpr double kResolution = 1e-11;

Plan best_leaf(const Sample& sample) {
  std::vector<double> sums(sample.actions);
  for (auto row = sample.losses.begin(); row != sample.losses.end(); row += sample.width()) {
    for (std::ptrdiff_t action = 0; action < sample.actions; ++action) sums[action] += row[action];
  }
  const auto least = std::min_element(sums.begin(), sums.end());
  Plan leaf;
  leaf.action = least - sums.begin();
  leaf.loss = *least;
  return leaf;
}

Sample side_of(const Sample& sample, const Feature& parting, std::ptrdiff_t cut, bool upper,
               bool with_features) {
  std::vector<std::ptrdiff_t> rows;
  for (std::ptrdiff_t i = 0; i < sample.rows; ++i) {
    if ((parting.bins[i] > cut) == upper) rows.push_back(i);
  }
  Sample side{static_cast<std::ptrdiff_t>(rows.size()), sample.actions, {}, {}};
  side.losses.resize(side.rows * side.width());
  for (std::ptrdiff_t i = 0; i < side.rows; ++i) {
    std::copy_n(&sample.losses[rows[i] * side.width()], side.width(), &side.losses[i * side.width()]);
  }
  if (!with_features) return side;
  for (const Feature& feature : sample.features) {
    std::vector<std::uint8_t> bins(side.rows);
    std::transform(rows.begin(), rows.end(), bins.begin(), [&](std::ptrdiff_t i) { return feature.bins[i]; });
    side.features.push_back({feature.cuts, std::move(bins)});
  }
  return side;
}

// Tries roots from the most promising down, until no bound is below the best tree so far.
Plan solve(const Sample& sample, int depth, const Terms& terms) {
  if (depth == 0 || sample.rows < 2 * terms.min_rows) return best_leaf(sample);
  // Only the bounds of depth 3 leave out shallower trees.
  Plan best = depth == 3 ? solve(sample, 2, terms) : best_leaf(sample);
  const auto beats_best = [&](double loss) {
    return loss < best.loss + ((best.splits - 0.5) * terms.split_price);
  };
  if (!beats_best(depth == 3 ? 3 * terms.split_price : terms.split_price)) return best;

  const ByCut bounds = root_bounds(sample, depth, terms);
  std::vector<std::tuple<double, std::ptrdiff_t, std::ptrdiff_t>> roots;
  for (std::size_t j = 0; j < bounds.size(); ++j) {
    for (std::size_t cut = 0; cut < bounds[j].size(); ++cut) {
      // In steps of the resolution, so that rounding, and with it the rows' order, breaks no tie.
      if (beats_best(bounds[j][cut]))
        roots.emplace_back(std::round(bounds[j][cut] / terms.split_price), j, cut);
    }
  }
  std::sort(roots.begin(), roots.end());
  for (const auto& [step, feature, cut] : roots) {
    if (!beats_best(bounds[feature][cut])) continue;
    Plan plan{best.action, 0, 1, feature, cut, {}};
    for (const bool upper : {false, true}) {
      plan.sides.push_back(
          solve(side_of(sample, sample.features[feature], cut, upper, depth > 1), depth - 1, terms));
      plan.loss += plan.sides.back().loss;
      plan.splits += plan.sides.back().splits;
    }
    if (beats_best(plan.loss + (plan.splits * terms.split_price))) best = std::move(plan);
  }
  return best;
}

// No tree as good as `plan` pays more than its loss for one row, so larger losses can be cut down to twice
// that.
void cap_losses(Sample& sample, const Plan& plan) {
  for (auto row = sample.losses.begin(); row != sample.losses.end(); row += sample.width()) {
    std::for_each(row, row + sample.actions, [&](double& loss) { loss = std::min(loss, 2 * plan.loss); });
  }
}

}  // namespace

Plan best_plan(Sample sample, int depth, std::ptrdiff_t min_rows) {
  // A huge loss, as where an action is forbidden, would drown the others in rounding. So the search is
  // repeated for as long as capping sharpens its resolution this many times.
  constexpr double kWorthRepeating = 1000;
  Plan plan = best_leaf(sample);
  const std::ptrdiff_t best_for_all = plan.action;
  for (double searched = HUGE_VAL; plan.loss > 0;) {
    cap_losses(sample, plan);
    const double worst = worst_loss(sample);
    if (worst * kWorthRepeating > searched) break;
    plan = solve(sample, depth, {min_rows, kResolution * worst});
    searched = worst;
  }
  plan.action = best_for_all;
  return plan;
}

}  // namespace causalgp::policy
