#include "data/data.hpp"

#include <algorithm>
#include <utility>

#include "causalgp/model.hpp"

namespace causalgp {

Vector Data::by_row(const VectorView& by_arm) const {
  Vector values(rows());
  for (Index arm = 0; arm < arms(); ++arm) of_arm(arm, values).setConstant(by_arm[arm]);
  return values;
}

Data Data::take(const std::vector<Index>& chosen) const {
  Data part{x(chosen, Eigen::indexing::all),
            y(chosen, Eigen::indexing::all),
            exposure(chosen, Eigen::indexing::all),
            offset(chosen),
            weight(chosen),
            noise(chosen),
            {},
            {}};
  if (!cluster.empty()) {
    for (const Index row : chosen) part.cluster.push_back(cluster[row]);
  }
  for (const Index end : ends)
    part.ends.push_back(std::lower_bound(chosen.begin(), chosen.end(), end) - chosen.begin());
  return part;
}

std::vector<Index> Data::sample_rows(Index limit) const {
  std::vector<Index> counts(ends.size());
  for (Index arm = 0; arm < arms(); ++arm) counts[arm] = count(arm);
  counts = pilot_sizes(counts, limit);
  std::vector<Index> chosen;
  for (Index arm = 0; arm < arms(); ++arm) {
    for (Index i = 0; i < counts[arm]; ++i) chosen.push_back(start(arm) + i);
  }
  return chosen;
}

Data Data::plain(Matrix x, const Vector& y, std::vector<Index> ends) {
  const Vector ones = Vector::Ones(y.size());
  return {std::move(x), y, ones, Vector::Zero(y.size()), ones, ones, {}, std::move(ends)};
}

}  // namespace causalgp
