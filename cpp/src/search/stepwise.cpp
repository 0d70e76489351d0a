#include "search/stepwise.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "linalg/dense.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

// Sums over one arm's rows, for the pool's terms and then the target.
struct ArmSums {
  Matrix gram;
  Vector fourth_powers;
};

ArmSums sum_arm(const Observations& data, const WorkingProblem& problem, const std::vector<Term>& pool,
                int arm) {
  constexpr Index kRows = 512;
  const auto size = static_cast<Index>(pool.size()) + 1;
  const ArmSums zero{Matrix::Zero(size, size), Vector::Zero(size)};
  const Index share = std::max<Index>(2 * kRows, (data.count(arm) + 7) / 8);
  std::vector<ArmSums> parts(std::max<Index>(1, (data.count(arm) + share - 1) / share), zero);
  parallel_chunks(data.count(arm), share, [&](Index offset, Index count) {
    ArmSums& sums = parts[offset / share];
    Matrix values;
    for (Index done = 0; done < count; done += kRows) {
      const Index start = data.start(arm) + offset + done;
      const Index rows = std::min(kRows, count - done);
      const Vector root = problem.weight.segment(start, rows).cwiseSqrt();
      values.resize(rows, size);
      for (Index j = 0; j + 1 < size; ++j) {
        values.col(j) = root.cwiseProduct(term_values(pool[j], data.x.middleRows(start, rows)));
        sums.fourth_powers[j] += values.col(j).cwiseAbs2().squaredNorm();
      }
      values.col(size - 1) = root.cwiseProduct(problem.target.segment(start, rows));
      serial::add_gram(1, values, Op::kTransposed, sums.gram);
    }
  });
  for (std::size_t i = 1; i < parts.size(); ++i) {
    parts[0].gram += parts[i].gram;
    parts[0].fourth_powers += parts[i].fourth_powers;
  }
  mirror_lower(parts[0].gram);
  return std::move(parts[0]);
}

// Candidate 3j + a is term j acting in Arms(a).
class Stepwise {
 public:
  Stepwise(const Observations& data, const WorkingProblem& problem, const std::vector<Term>& pool,
           const Vector& term_costs)
      : pool_(pool),
        candidates_(3 * term_costs.size()),
        score_(candidates_),
        square_(candidates_),
        cost_(candidates_) {
    parallel_for(2, [&](Index arm) { arms_[arm] = sum_arm(data, problem, pool, static_cast<int>(arm)); });
    constexpr double kOneArmCost = 0.5;
    constexpr double kSparseCost = 20;
    for (Index k = 0; k < candidates_; ++k) {
      const Index j = k / 3;
      score_[k] = over_arms(k, k, [&](const ArmSums& sums) { return sums.gram(j, term_costs.size()); });
      square_[k] = product_of(k, k);
      // A term that rests on a few rows can fit their noise, so it must gain more.
      const double fourth = over_arms(k, k, [&](const ArmSums& sums) { return sums.fourth_powers[j]; });
      const double support = square_[k] * square_[k] / (fourth + 1e-300);
      cost_[k] = term_costs[j] + (arms_of(k) == Arms::kBoth ? 0 : kOneArmCost) +
                 (kSparseCost / std::max(support - 1, 0.01));
    }
  }

  Selection run(const Regression& start, std::size_t max_terms) {
    for (const Regressor& regressor : start) {
      const Index j = std::find(pool_.begin(), pool_.end(), regressor.term) - pool_.begin();
      const Index k = (3 * j) + static_cast<Index>(regressor.arms);
      if (std::find(chosen_.begin(), chosen_.end(), k) == chosen_.end()) chosen_.push_back(k);
    }
    solve();
    for (int move = 0; move < 200 && improve(chosen_.size() < max_terms); ++move) solve();
    Selection selection;
    selection.runners_up = runners_up();
    for (Index i = 0; i < coefficients_.size(); ++i) {
      const Index k = chosen_[i];
      selection.regression.push_back({pool_[k / 3], arms_of(k), coefficients_[i], cost_[k]});
      if (pool_[k / 3].empty()) continue;
      // A term that barely paid its cost may be chance; one that paid many times over had little choice.
      const double margin = std::max(0.0, surplus(i));
      selection.optimism += cost_[k] * (0.2 + (1.25 * std::exp(-margin / 4)));
    }
    return selection;
  }

 private:
  static constexpr double kRidge = 0.1;

  static Arms arms_of(Index candidate) { return static_cast<Arms>(candidate % 3); }

  template <typename Entry>
  double over_arms(Index k, Index l, const Entry& entry) const {
    double sum = 0;
    for (int arm = 0; arm < 2; ++arm) {
      if (acts_in(arms_of(k), arm) && acts_in(arms_of(l), arm)) sum += entry(arms_[arm]);
    }
    return sum;
  }

  double product_of(Index k, Index l) const {
    return over_arms(k, l, [&](const ArmSums& sums) { return sums.gram(k / 3, l / 3); });
  }

  // Regresses the target and every candidate on the chosen ones.
  void solve() {
    const auto m = static_cast<Index>(chosen_.size());
    Matrix cross(candidates_, m);
    for (Index i = 0; i < m; ++i) {
      for (Index k = 0; k < candidates_; ++k) cross(k, i) = product_of(k, chosen_[i]);
    }
    Matrix among = cross(chosen_, Eigen::all);
    among.diagonal().array() += kRidge;
    inverse_.setIdentity(m, m);
    solve_cholesky(jittered_cholesky(std::move(among)), inverse_);
    loadings_.resize(candidates_, m);
    serial::multiply(1, cross, Op::kPlain, inverse_, Op::kPlain, 0, loadings_);
    coefficients_ = inverse_ * Vector(score_(chosen_));
    left_score_ = score_ - cross * coefficients_;
    left_square_ = square_.array() + kRidge;
    for (Index i = 0; i < m; ++i) left_square_ -= cross.col(i).cwiseProduct(loadings_.col(i));
  }

  // Calls visit(gains, coefficients, i) for each candidate's taking the place of chosen regressor i, or of
  // none.
  template <typename Visit>
  void for_each_entry(const Visit& visit) const {
    Vector cost = cost_;
    cost(chosen_).setConstant(1e300);
    const auto enter = [&](const Vector& score, const Vector& square, double freed, Index i) {
      const Vector coefficient = score.array() / square.array().max(1e-5 * square_.array() + kRidge);
      visit(Vector(score.array() * coefficient.array() / 2 - cost.array() + freed), coefficient, i);
    };
    enter(left_score_, left_square_, 0, -1);
    for (Index i = 0; i < coefficients_.size(); ++i) {
      if (pool_[chosen_[i] / 3].empty()) continue;
      enter(left_score_ + coefficients_[i] / inverse_(i, i) * loadings_.col(i),
            left_square_ + loadings_.col(i).cwiseAbs2() / inverse_(i, i), -surplus(i), i);
    }
  }

  // What chosen regressor i gains beyond its cost.
  double surplus(Index i) const {
    return (coefficients_[i] * coefficients_[i] / (2 * inverse_(i, i))) - cost_[chosen_[i]];
  }

  Regression runners_up() const {
    constexpr double kLeastGain = -5;
    constexpr std::size_t kMost = 120;
    Vector best = Vector::Constant(candidates_, kLeastGain);
    Vector coefficient = Vector::Zero(candidates_);
    for_each_entry([&](const Vector& gains, const Vector& coefficients, Index /*replaced*/) {
      coefficient = (gains.array() > best.array()).select(coefficients, coefficient);
      best = best.cwiseMax(gains);
    });
    Regression result;
    Index k = 0;
    while (result.size() < kMost && best.maxCoeff(&k) > kLeastGain) {
      best[k] = kLeastGain;
      if (!pool_[k / 3].empty()) result.push_back({pool_[k / 3], arms_of(k), coefficient[k], cost_[k]});
    }
    return result;
  }

  // Makes the best move, if any gains.
  bool improve(bool may_grow) {
    Index added = -1;
    Index dropped = -1;
    double best = 1e-3;
    // Rounding must not choose between equivalent moves, so a later one has to be clearly better.
    const auto consider = [&](double gain, Index add, Index drop) {
      if (gain > best + 1e-6) std::tie(best, added, dropped) = std::tuple(gain, add, drop);
    };
    for_each_entry([&](const Vector& gains, const Vector& /*coefficients*/, Index replaced) {
      if (replaced >= 0) consider(-surplus(replaced), -1, replaced);
      for (Index k = 0; k < candidates_ && (may_grow || replaced >= 0); ++k) consider(gains[k], k, replaced);
    });
    if (dropped >= 0) chosen_.erase(chosen_.begin() + dropped);
    if (added >= 0) chosen_.push_back(added);
    return dropped >= 0 || added >= 0;
  }

  const std::vector<Term>& pool_;
  Index candidates_;
  std::array<ArmSums, 2> arms_;
  Vector score_;   // Each candidate's product with the target,
  Vector square_;  // and with itself.
  Vector cost_;
  std::vector<Index> chosen_;
  Matrix inverse_;
  Matrix loadings_;
  Vector coefficients_;
  Vector left_score_;  // The same two products, with the chosen regressors projected out.
  Vector left_square_;
};

}  // namespace

Selection select_terms(const Observations& data, const WorkingProblem& problem, const std::vector<Term>& pool,
                       const Vector& costs, const Regression& start) {
  return Stepwise(data, problem, pool, costs).run(start, std::clamp<Index>(data.rows() / 15, 3, 90));
}

}  // namespace causalgp
