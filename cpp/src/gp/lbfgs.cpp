#include "causalgp/lbfgs.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "causalgp/runtime.hpp"
#include "linalg/dense.hpp"

namespace causalgp {
namespace {

// How far the information can be trusted as the criterion's curvature.
struct Trust {
  double weight;       // Of the information in the metric.
  std::size_t window;  // Iterations that must together gain less than the tolerance.
};

// The information is the evidence's curvature, so steps on the evidence are nearly Newton's and small gains
// mean a minimum. For J alone it is a rough guide, and the descent can crawl for several iterations and then
// go on.
Trust trust_in(const Criterion& criterion) {
  return criterion.evidence > 0 ? Trust{criterion.evidence + criterion.risk, 2}
                                : Trust{criterion.risk / 10, 5};
}

// The inverse Hessian implied by recent steps, over a base metric.
class InverseHessian {
 public:
  // Most parameters are logarithms, on which the data can be nearly silent: the ridge bounds their steps.
  void set_metric(const Objective& objective, const VectorView& theta, const Evaluation& at) {
    Matrix metric = trust_in(objective.criterion()).weight / (2 * at.scale) * at.information;
    metric.diagonal().array() += objective.covariance().penalty(theta).curvature.array() + kRidge;
    factor_ = jittered_cholesky(std::move(metric));
  }

  void add(Vector step, Vector change) {
    const double curvature = step.dot(change);
    if (curvature <= 1e-10 * step.norm() * change.norm()) return;
    if (secants_.size() == kMemory) secants_.pop_front();
    secants_.push_back({std::move(step), std::move(change), curvature});
  }

  Vector times(Vector v) const {
    std::vector<double> shares(secants_.size());
    for (std::size_t i = secants_.size(); i-- > 0;) {
      shares[i] = secants_[i].step.dot(v) / secants_[i].curvature;
      v -= shares[i] * secants_[i].change;
    }
    v = base_times(std::move(v));
    if (!secants_.empty()) {
      const Secant& last = secants_.back();
      v *= last.curvature / last.change.dot(base_times(last.change));
    } else if (factor_.size() == 0) {
      v.normalize();
    }
    for (std::size_t i = 0; i < secants_.size(); ++i) {
      v += (shares[i] - (secants_[i].change.dot(v) / secants_[i].curvature)) * secants_[i].step;
    }
    return v;
  }

 private:
  static constexpr std::size_t kMemory = 20;
  static constexpr double kRidge = 0.3;

  struct Secant {
    Vector step;
    Vector change;
    double curvature;
  };

  Vector base_times(Vector v) const {
    if (factor_.size() > 0) solve_cholesky(factor_, v);
    return v;
  }

  std::deque<Secant> secants_;
  Matrix factor_;
};

}  // namespace

Minimum minimize(Objective& objective, const VectorView& start, const LbfgsOptions& options) {
  constexpr double kLongestStep = 2;
  constexpr double kShortestStep = 1e-9;
  constexpr double kSufficientDecrease = 1e-4;
  constexpr std::size_t kRenewalPeriod = 4;
  const Execution execution;
  Minimum result{start, {}, start.size() == 0};
  const auto evaluate = [&](const Vector& theta, bool with_information) {
    Evaluation evaluation = objective(theta, with_information);
    result.history.push_back(evaluation.value);
    return evaluation;
  };
  const auto can_evaluate = [&] { return static_cast<int>(result.history.size()) < options.max_evaluations; };

  Evaluation current = evaluate(result.theta, options.precondition);
  if (result.converged || !std::isfinite(current.value)) return result;
  InverseHessian inverse;
  const std::size_t window = trust_in(objective.criterion()).window;
  std::vector<double> values{current.value};  // After each iteration.
  for (bool moved = true; moved;) {
    if (current.information.size() > 0) {
      inverse.set_metric(objective, result.theta, current);
    }
    const Vector direction = -inverse.times(current.gradient);
    const double slope = direction.dot(current.gradient);
    const double reach = direction.cwiseAbs().maxCoeff();
    const bool promises_little = std::abs(slope) <= options.tolerance;
    const bool gained_little =
        values.size() > window && values[values.size() - 1 - window] - current.value < options.tolerance;
    result.converged = promises_little && gained_little;
    const bool renew = options.precondition && values.size() % kRenewalPeriod == 0;
    moved = false;
    for (double length = std::min(1.0, kLongestStep / reach); !result.converged && can_evaluate();) {
      if (!(slope < 0) || length * reach < kShortestStep) {
        result.converged = promises_little;  // Otherwise it is stuck, as at the edge of what can be factored.
        break;
      }
      Vector theta = result.theta + length * direction;
      Evaluation trial = evaluate(theta, renew);
      const double gain = current.value - trial.value;
      if (gain >= -kSufficientDecrease * length * slope) {
        moved = true;
        values.push_back(trial.value);
        inverse.add(theta - result.theta, trial.gradient - current.gradient);
        result.theta = std::move(theta);
        current = std::move(trial);
        break;
      }
      // The minimum of the parabola through what is known, kept within sensible bounds.
      length *= std::clamp(slope * length / (2 * (gain + (slope * length))), 0.1, 0.5);
    }
  }
  return result;
}

}  // namespace causalgp
