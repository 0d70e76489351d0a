#include "likelihood/clock.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "indices.hpp"

namespace causalgp {

Clock Clock::learn(const Vector& time, const Vector& event, const Vector& weight) {
  constexpr double kKnots = 128;  // Between two of them lies under 1% of the events.
  std::vector<Index> order = index_range(0, time.size());
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return time[a] < time[b]; });
  const double events = event.sum();
  const double half_row = weight.mean() / 2;
  std::vector<Eigen::RowVector3d> knots;
  double at_risk = weight.sum();
  double reading = 0;
  double seen = 0;
  for (std::size_t i = 0; i < order.size();) {
    const double now = time[order[i]];
    const double seen_before = seen;
    double leaving = 0;
    double failing = 0;
    for (; i < order.size() && time[order[i]] == now; ++i) {
      leaving += weight[order[i]];
      failing += weight[order[i]] * event[order[i]];
      seen += event[order[i]];
    }
    // Half a row is taken to outlive the last event, which keeps the clock finite.
    const double jump = std::log1p(failing / std::max(at_risk - failing, half_row));
    if (std::ceil(seen * kKnots / events) > std::ceil(seen_before * kKnots / events) ||
        (seen == events && seen_before < events)) {
      knots.emplace_back(now, reading, reading + jump);
    }
    reading += jump;
    at_risk -= leaving;
  }
  Matrix table(static_cast<Index>(knots.size()), 3);
  for (Index k = 0; k < table.rows(); ++k) table.row(k) = knots[k];
  return Clock(std::move(table));
}

Pair Clock::at(double time) const {
  const auto times = knots_.col(0);
  const Index next = std::lower_bound(times.begin(), times.end(), time) - times.begin();
  if (next == knots_.rows()) return Pair::Constant(knots_(next - 1, 2));
  if (times[next] == time) return knots_.row(next).tail(2);
  if (next == 0) return Pair::Zero();
  const double share = (time - times[next - 1]) / (times[next] - times[next - 1]);
  return Pair::Constant(((1 - share) * knots_(next - 1, 2)) + (share * knots_(next, 1)));
}

double Clock::exit(double time, bool event) const {
  const Pair ends = at(time);
  const double jump = ends[1] - ends[0];
  // The mean of a unit exponential that ends within the jump.
  return event && jump > 1e-6 ? ends[0] + 1 - (jump / std::expm1(jump)) : ends[1];
}

}  // namespace causalgp
