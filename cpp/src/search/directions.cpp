#include "search/directions.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <set>

#include "linalg/dense.hpp"

namespace causalgp {

// Each arm is regressed on the terms that differ between arms; the patterns are the principal components of
// the fitted differences from the first arm.
Matrix with_learned_directions(const Data& data, const WorkingProblem& problem,
                               const Regression& regression) {
  constexpr Index kMostPatterns = 2;
  constexpr double kLeastShare = 0.15;  // Of the first pattern's variance, for the second to count.
  constexpr double kNearlyParallel = 0.98;
  Regression shared{regression.directions, regression.baseline, {}};
  std::set<Term> varying{Term{}};
  for (const Regressor& regressor : regression.regressors) {
    if (regressor.direction == kShared) {
      shared.regressors.push_back(regressor);
    } else {
      varying.insert(regressor.term);
    }
  }
  Matrix design(data.rows(), static_cast<Index>(varying.size()));
  Index column = 0;
  for (const Term& term : varying) design.col(column++) = term_values(term, data.x);

  const Vector left = problem.target - shared.values(data);
  Matrix fitted(data.rows(), data.arms());
  for (Index arm = 0; arm < data.arms(); ++arm) {
    const Matrix weighted = data.of_arm(arm, problem.weight).asDiagonal() * data.of_arm(arm, design);
    Matrix gram = inner_product(weighted, data.of_arm(arm, design));
    gram.diagonal().array() += 1;
    Vector coefficients = inner_product(weighted, data.of_arm(arm, left));
    solve_cholesky(jittered_cholesky(std::move(gram)), coefficients);
    fitted.col(arm) = design * coefficients;
  }
  fitted.colwise() -= Vector(fitted.col(0));
  fitted.rowwise() -= fitted.colwise().mean().eval();
  const Eigen::SelfAdjointEigenSolver<Matrix> components(inner_product(fitted, fitted));
  const Vector variances = components.eigenvalues().reverse();

  Matrix directions = regression.directions;
  for (Index k = 0;
       k < std::min(kMostPatterns, data.arms() - 2) && variances[k] > (kLeastShare * variances[0]) + 1e-9;
       ++k) {
    Vector pattern = components.eigenvectors().col(data.arms() - 1 - k);
    if ((directions.colwise().normalized().transpose() * pattern).cwiseAbs().maxCoeff() > kNearlyParallel)
      continue;
    Index largest = 0;
    pattern.cwiseAbs().maxCoeff(&largest);
    pattern[0] = 0;
    directions.conservativeResize(Eigen::NoChange, directions.cols() + 1);
    directions.rightCols(1) = pattern / pattern[largest];
  }
  return directions;
}

}  // namespace causalgp
