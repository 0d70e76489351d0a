#include "search/stepwise.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/dense.hpp"
#include "parallel.hpp"
#include "prior/prior.hpp"

namespace causalgp {
namespace {

// Sums over one arm's rows, for the pool's terms and then the target.
struct ArmSums {
  Matrix gram;
  Vector fourth_powers;
};

ArmSums sum_arm(const Data& data, const WorkingProblem& problem, const TermPool& pool, Index arm) {
  constexpr Index kRows = 256;
  const Index size = pool.costs.size() + 1;
  const ArmSums zero{Matrix::Zero(size, size), Vector::Zero(size)};
  const Index share = std::max<Index>(4 * kRows, (data.count(arm) + 7) / 8);
  std::vector<ArmSums> parts(std::max<Index>(1, (data.count(arm) + share - 1) / share), zero);
  parallel_chunks(data.count(arm), share, [&](Index offset, Index count) {
    ArmSums& sums = parts[offset / share];
    Matrix values;
    for (Index done = 0; done < count; done += kRows) {
      const Index start = data.start(arm) + offset + done;
      const Index rows = std::min(kRows, count - done);
      const Vector root = problem.weight.segment(start, rows).cwiseSqrt();
      const Vector lumpiness = (pool.event_weight / root.array().square()).max(1.0);
      values.resize(rows, size);
      for (Index j = 0; j + 1 < size; ++j) {
        values.col(j) = root;
        multiply_by_term(pool.terms[j], data.x.middleRows(start, rows), values.col(j));
        sums.fourth_powers[j] += values.col(j).cwiseAbs2().cwiseAbs2().dot(lumpiness);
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

// With n terms, candidate dn + j is term j acting along direction d.
class Stepwise {
 public:
  Stepwise(const Data& data, const WorkingProblem& problem, const TermPool& pool, const Matrix& directions)
      : pool_(pool.terms),
        directions_(directions),
        terms_(pool.costs.size()),
        candidates_(directions.cols() * terms_),
        arms_(data.arms()),
        score_(candidates_),
        square_(candidates_),
        cost_(candidates_) {
    parallel_for(data.arms(), [&](Index arm) { arms_[arm] = sum_arm(data, problem, pool, arm); });
    Matrix scores(terms_, data.arms());
    Matrix squares = scores;
    Matrix fourths = scores;
    Vector totals(data.arms());
    for (Index arm = 0; arm < data.arms(); ++arm) {
      scores.col(arm) = arms_[arm].gram.col(terms_).head(terms_);
      squares.col(arm) = arms_[arm].gram.diagonal().head(terms_);
      fourths.col(arm) = arms_[arm].fourth_powers.head(terms_);
      totals[arm] = data.of_arm(arm, problem.weight).sum();
    }
    score_ = (scores * directions).reshaped();
    square_ = (squares * directions.cwiseAbs2()).reshaped();
    const Vector fourth = (fourths * directions.cwiseAbs2().cwiseAbs2()).reshaped();
    const Vector support = square_.array().square() / (fourth.array() + 1e-300);
    cost_ = pool.costs.replicate(directions.cols(), 1).array() +
            prior::kSparseCost / (support.array() - 1).max(0.01);
    for (Index d = 1; d < directions.cols(); ++d) {
      // The term's mean square where it acts, over that where it does not. Twofold is ordinary confounding.
      const Vector acts = directions.col(d).cwiseAbs2();
      const Vector rests = (1 - acts.array()).max(0.0);
      const Vector imbalance = ((squares * acts / totals.dot(acts)).array() + 1e-100) /
                               ((squares * rests / totals.dot(rests)).array() + 1e-100);
      const auto rows = support.head(terms_).array();
      cost_.segment(d * terms_, terms_).array() +=
          prior::kUnsharedCost + prior::kStandInCost *
                                     (imbalance.array().log().abs() - std::log(2.0)).max(0.0) * rows /
                                     (rows + prior::kStandInRows);
      for (Index j = 0; j < terms_; ++j) {
        if (!pool_[j].empty() && pool_[j].back().column >= pool.first_shared_column)
          cost_[(d * terms_) + j] = kBarred;
      }
    }
  }

  Selection run(const Regression& start, std::size_t max_terms) {
    for (const Regressor& regressor : start.regressors) {
      const Index j = std::find(pool_.begin(), pool_.end(), regressor.term) - pool_.begin();
      const Index k = (regressor.direction * terms_) + j;
      if (std::find(chosen_.begin(), chosen_.end(), k) == chosen_.end()) chosen_.push_back(k);
    }
    solve();
    for (int move = 0; move < kMostMoves && improve(chosen_.size() < max_terms); ++move) solve();
    Selection selection{{start.directions, start.baseline, {}}, runners_up()};
    for (Index i = 0; i < coefficients_.size(); ++i) {
      const Index k = chosen_[i];
      selection.regression.regressors.push_back({term_of(k), k / terms_, coefficients_[i], cost_[k]});
      if (term_of(k).empty()) continue;
      // A term that barely paid its cost may be chance; one that paid many times over had little choice.
      const double margin = std::max(0.0, surplus(i));
      selection.optimism += cost_[k] * (0.2 + (1.25 * std::exp(-margin / 4)));
    }
    return selection;
  }

 private:
  static constexpr double kRidge = 0.15;
  static constexpr double kBarred = 1e200;
  static constexpr int kMostMoves = 200;

  const Term& term_of(Index candidate) const { return pool_[candidate % terms_]; }

  // Every candidate's product with candidate k.
  Vector products_with(Index k) const {
    Vector products = Vector::Zero(candidates_);
    for (Index arm = 0; arm < directions_.rows(); ++arm) {
      for (Index d = 0; d < directions_.cols(); ++d) {
        const double loading = directions_(arm, d) * directions_(arm, k / terms_);
        if (loading != 0)
          products.segment(d * terms_, terms_) += loading * arms_[arm].gram.col(k % terms_).head(terms_);
      }
    }
    return products;
  }

  // Regresses the target and every candidate on the chosen ones.
  void solve() {
    const auto m = static_cast<Index>(chosen_.size());
    Matrix cross(candidates_, m);
    for (Index i = 0; i < m; ++i) cross.col(i) = products_with(chosen_[i]);
    Matrix among = cross(chosen_, Eigen::indexing::all);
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

  // Calls visit(gains, i) for each candidate's taking the place of chosen regressor i, or of none.
  template <typename Visit>
  void for_each_entry(const Visit& visit) const {
    Vector cost = cost_;
    cost(chosen_).setConstant(kBarred);
    const Vector floor = 1e-5 * square_.array() + kRidge;
    Vector gains(candidates_);
    const auto enter = [&](const auto& score, const auto& square, double freed, Index i) {
      gains = score.array().square() / (2 * square.array().max(floor.array())) - cost.array() + freed;
      visit(gains, i);
    };
    enter(left_score_, left_square_, 0, -1);
    for (Index i = 0; i < coefficients_.size(); ++i) {
      if (term_of(chosen_[i]).empty()) continue;
      enter(left_score_ + coefficients_[i] / inverse_(i, i) * loadings_.col(i),
            left_square_ + (1 / inverse_(i, i)) * loadings_.col(i).cwiseAbs2(), -surplus(i), i);
    }
  }

  // What chosen regressor i gains beyond its cost.
  double surplus(Index i) const {
    return (coefficients_[i] * coefficients_[i] / (2 * inverse_(i, i))) - cost_[chosen_[i]];
  }

  std::vector<Regressor> runners_up() const {
    constexpr double kLeastGain = -5;
    constexpr std::size_t kMost = 100;
    Vector best = Vector::Constant(candidates_, kLeastGain);
    for_each_entry([&](const Vector& gains, Index /*replaced*/) { best = best.cwiseMax(gains); });
    std::vector<Regressor> result;
    Index k = 0;
    while (result.size() < kMost && best.maxCoeff(&k) > kLeastGain) {
      best[k] = kLeastGain;
      if (!term_of(k).empty()) result.push_back({term_of(k), k / terms_, 0, cost_[k]});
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
    for_each_entry([&](const Vector& gains, Index replaced) {
      if (replaced >= 0) consider(-surplus(replaced), -1, replaced);
      if ((!may_grow && replaced < 0) || gains.maxCoeff() <= best) return;
      for (Index k = 0; k < candidates_; ++k) consider(gains[k], k, replaced);
    });
    if (dropped >= 0) chosen_.erase(chosen_.begin() + dropped);
    if (added >= 0) chosen_.push_back(added);
    return dropped >= 0 || added >= 0;
  }

  const std::vector<Term>& pool_;
  const Matrix& directions_;
  Index terms_;
  Index candidates_;
  std::vector<ArmSums> arms_;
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

Selection select_terms(const Data& data, const WorkingProblem& problem, const TermPool& pool,
                       const Regression& start) {
  constexpr Index kRowsPerTerm = 15;
  constexpr Index kMostTerms = 90;
  return Stepwise(data, problem, pool, start.directions)
      .run(start, data.arms() + std::clamp<Index>((data.rows() / kRowsPerTerm) - 2, 1, kMostTerms));
}

}  // namespace causalgp
