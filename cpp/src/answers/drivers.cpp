// Jansen's estimate of each covariate's total effect: the change when rows swap its values.
#include <algorithm>

#include "answers/reader.hpp"
#include "causalgp/runtime.hpp"
#include "indices.hpp"
#include "parallel.hpp"

namespace causalgp {

Vector Model::drivers(const Table& x, std::vector<Index> covariates) const {
  constexpr Index kRows = 400;
  constexpr Index kProbeRows = 16;
  constexpr Index kMostInFull = 100;  // Of more covariates, a few rows pick those that get all the rows.
  const Execution execution;
  const Reader reader(*state_, question_);
  reader.require_two_arms();
  const Units& units = state_->preparation.units;
  units.check(x);
  if (covariates.empty()) covariates = index_range(0, x.cols());
  if (x.cols() == 0) return {};
  if (x.rows() == 0 || static_cast<Index>(covariates.size()) != x.cols() ||
      std::any_of(covariates.begin(), covariates.end(), [&](Index c) { return c < 0 || c >= x.cols(); })) {
    throw InputError("drivers need at least one row, and for each column a covariate's number below theirs");
  }
  Vector keys(x.rows());
  parallel_chunks(x.rows(), kMarginalRows, [&](Index start, Index size) {
    keys.segment(start, size) = row_keys(units.standardised(x.middleRows(start, size)));
  });
  std::vector<Index> chosen = shuffled_by_key(keys);
  chosen.resize(std::min(kRows, x.rows()));
  const Matrix rows = x(chosen, Eigen::indexing::all);
  std::rotate(chosen.begin(), chosen.begin() + 1, chosen.end());
  const Matrix donors = x(chosen, Eigen::indexing::all);

  const auto effects_of = [&](const Matrix& table) -> Vector {
    return potential_outcomes(table) * Pair(-1, 1);
  };
  const Vector original = effects_of(rows);
  Vector variances(1 + *std::max_element(covariates.begin(), covariates.end()));
  const auto estimate = [&](Index covariate, Index count) {
    Matrix swapped = rows.topRows(count);
    for (Index c = 0; c < x.cols(); ++c) {
      if (covariates[c] == covariate) swapped.col(c) = donors.col(c).head(count);
    }
    variances[covariate] = (effects_of(swapped) - original.head(count)).array().square().mean() / 2;
  };
  std::vector<Index> order = index_range(0, variances.size());
  if (variances.size() > kMostInFull) {
    parallel_for(variances.size(),
                 [&](Index covariate) { estimate(covariate, std::min(kProbeRows, rows.rows())); });
    order = leading(variances, kMostInFull);
  }
  parallel_for(std::min(kMostInFull, variances.size()),
               [&](Index rank) { estimate(order[rank], rows.rows()); });
  return variances;
}

}  // namespace causalgp
