// Gauss–Newton on the direction, with each arm's curve integrated out. This only chooses where to linearise:
// the sampler then treats the direction's entries as weights.
#include "weights/index_fit.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>

#include "exact/covariances.hpp"
#include "indices.hpp"
#include "kernels/index_curves.hpp"
#include "linalg/dense.hpp"
#include "prior/prior.hpp"

namespace causalgp {
namespace {

// One arm's regression on a constant and the curves.
struct CurveFit {
  double log_evidence = -HUGE_VAL;
  double amplitude = 0;
  Vector coefficients;
  Eigen::LLT<Matrix> precision;
};

// At the likeliest amplitude of the bends.
CurveFit fit_curve(const Matrix& design, const Vector& target, double signal) {
  const Matrix gram = inner_product(design, design);
  const Vector score = design.transpose() * target;
  CurveFit best;
  for (int step = -3; step <= 5; ++step) {
    CurveFit fit{0, signal * std::exp(step), {}, {}};
    Vector sd = Vector::Constant(score.size(), fit.amplitude);
    sd.head(2) << prior::kLevelSd, prior::kIndexSd * signal;
    fit.precision.compute(
        gram +
        Matrix((sd.array().square().inverse() + 1e-12 * gram.diagonal().array()).matrix().asDiagonal()));
    fit.coefficients = fit.precision.solve(score);
    fit.log_evidence = (fit.coefficients.dot(score) / 2) -
                       fit.precision.matrixLLT().diagonal().cwiseProduct(sd).array().log().sum();
    if (step == -3 || fit.log_evidence > best.log_evidence) best = std::move(fit);
  }
  return best;
}

Matrix curve_design(const Matrix& curves, const VectorView& root) {
  Matrix design(curves.rows(), 1 + kIndexCurves);
  design << root, root.asDiagonal() * curves;
  return design;
}

// Keeps the `count` columns of greatest weight, in order.
void keep_leading(IndexFit& fit, Index count) {
  std::vector<Index> order = leading(fit.direction.cwiseAbs(), count);
  fit.direction = Vector(fit.direction(order));
  for (Index& position : order) position = fit.columns[position];
  fit.columns = std::move(order);
}

}  // namespace

IndexFit fit_index(const Data& all, const Likelihood& likelihood, const Draft& draft,
                   const std::vector<Index>& columns) {
  constexpr Index kMostRows = 4000;
  constexpr Index kMostSlopeFeatures = 64;
  constexpr int kSteps = 9;
  constexpr int kStepsPerLength = 4;
  constexpr double kLongestStep = 0.5;
  const Data data = all.sample(kMostRows);
  const WorkingProblem problem = problem_at(data, likelihood, draft.findings.regression);
  IndexFit fit{
      columns,
      ridge_slopes(data.x(Eigen::indexing::all, columns), problem.target, problem.weight, data.ends).array() +
          1e-9,
      0, Matrix(kIndexCurves, data.arms()), Vector(data.arms())};
  keep_leading(fit, kMostSlopeFeatures / data.arms());
  const Matrix x = data.x(Eigen::indexing::all, fit.columns);
  Vector root = problem.weight.cwiseSqrt();

  for (int step = 0;; ++step) {
    fit.direction /= std::sqrt((x * fit.direction).squaredNorm() / static_cast<double>(x.rows())) +
                     (1e-6 * fit.direction.norm());
    const Vector z = x * fit.direction;
    const Vector target = root.cwiseProduct(problem.target);
    Matrix curves;
    std::vector<CurveFit> arms;
    double best = -HUGE_VAL;
    for (const double length :
         step % kStepsPerLength == 0 ? std::vector{1.2, 2.5, 5.0} : std::vector{fit.length}) {
      Matrix tried = index_curves(z, length);
      std::vector<CurveFit> fits;
      double total = 0;
      for (Index arm = 0; arm < data.arms(); ++arm) {
        fits.push_back(fit_curve(curve_design(data.of_arm(arm, tried), data.of_arm(arm, root)),
                                 data.of_arm(arm, target), draft.signal));
        total += fits.back().log_evidence;
      }
      if (arms.empty() || total > best)
        std::tie(best, fit.length, curves, arms) =
            std::tuple(total, length, std::move(tried), std::move(fits));
    }

    const double norm = fit.direction.norm();
    const double width = 0.1 * norm / std::sqrt(static_cast<double>(x.cols()));
    const Vector shrinkage = prior::kIndexSparsity / (fit.direction.array().square() + (width * width));
    Matrix curvature = shrinkage.asDiagonal();
    Vector gradient = -shrinkage.cwiseProduct(fit.direction);
    for (Index arm = 0; arm < data.arms(); ++arm) {
      fit.coefficients.col(arm) = arms[arm].coefficients.tail(kIndexCurves);
      fit.amplitudes[arm] = arms[arm].amplitude;
      const Matrix design = curve_design(data.of_arm(arm, curves), data.of_arm(arm, root));
      const Vector slope = index_slope(data.of_arm(arm, curves), fit.length, fit.coefficients.col(arm));
      const Matrix tangent = slope.cwiseProduct(data.of_arm(arm, root)).asDiagonal() * data.of_arm(arm, x);
      const Vector residual = data.of_arm(arm, target) - design * arms[arm].coefficients;
      const Matrix cross = inner_product(design, tangent);
      curvature += inner_product(tangent, tangent) - inner_product(cross, arms[arm].precision.solve(cross));
      gradient += tangent.transpose() * residual;
      // What the index leaves may be more or less than what the draft did.
      if (likelihood.is_dispersed())
        data.of_arm(arm, root) *= std::sqrt((data.of_arm(arm, data.weight).sum() + kIndexCurves) /
                                            (residual.squaredNorm() + kIndexCurves));
    }
    if (step == kSteps) break;
    // The direction's size is not identified, so steps are held across it.
    curvature +=
        100 * curvature.trace() / (norm * norm) * fit.direction.lazyProduct(fit.direction.transpose());
    solve_cholesky(jittered_cholesky(std::move(curvature)), gradient);
    fit.direction += gradient / std::max(1.0, gradient.norm() / (kLongestStep * norm));
  }
  keep_leading(fit, fit.direction.size());
  return fit;
}

}  // namespace causalgp
