#include "search/working_problem.hpp"

#include <algorithm>

namespace causalgp {

WorkingProblem working_problem(const Likelihood& likelihood, const Data& data, const Sites& sites,
                               const Vector& fitted, double freedom) {
  constexpr double kPooledRows = 20;  // Of all the arms' dispersion, which steady a small arm's.
  constexpr double kLeastDispersion = 1e-5;
  const Vector precision = sites.precision.rowwise().sum().array() + 1e-100;
  const Vector residual = sites.slope.rowwise().sum().cwiseQuotient(precision);
  WorkingProblem problem{fitted, fitted + residual, precision, Vector::Ones(data.arms())};
  if (!likelihood.is_dispersed()) return problem;
  const Vector squares = precision.cwiseProduct(residual.cwiseAbs2());
  const double rows = data.weight.sum();
  for (Index arm = 0; arm < data.arms(); ++arm) {
    const double own = (data.of_arm(arm, squares).sum() + (kPooledRows * squares.sum() / rows)) /
                       (data.of_arm(arm, data.weight).sum() + kPooledRows);
    problem.dispersion[arm] = kLeastDispersion + (own * rows / std::max(1.0, rows - freedom));
  }
  problem.weight.array() /= data.by_row(problem.dispersion).array();
  return problem;
}

}  // namespace causalgp
