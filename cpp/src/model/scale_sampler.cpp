// Changing a group's prior precision from λ to λ + δ is a low-rank update of the posterior (m, C), and
// changes the log evidence by (k log(1 + δ/λ) − log det(I + δC_gg) − δ m_gᵀ(I + δC_gg)⁻¹m_g) / 2.
#include "model/scale_sampler.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/dense.hpp"

namespace causalgp {
namespace {

// Overwrites `factor` with that of I + δ C_gg, and returns its log determinant.
std::optional<double> factor_update(const MatrixView& own, double delta, Matrix& factor) {
  factor = delta * own;
  factor.diagonal().array() += 1;
  return cholesky(factor);
}

void resample_group(ScaleGroup& group, Vector& mean, Matrix& covariance, Random& random) {
  const Index k = group.size;
  const MatrixView own = covariance.block(group.start, group.start, k, k);
  const auto delta_of = [&](Index choice) {
    return std::expm1(2 * (group.log_scales[group.choice] - group.log_scales[choice]));
  };
  // A window placed at random around the current choice keeps the chain reversible.
  const Index width = k > 64 ? 5 : 12;
  const Index first = group.choice - random.below(width);
  Index best = group.choice;
  double best_score = -HUGE_VAL;
  Matrix factor;
  for (Index choice = first; choice < first + width; ++choice) {
    double score = -std::log(-std::log(random.uniform()));  // The Gumbel-max trick.
    if (choice < 0 || choice >= group.log_scales.size()) continue;
    if (const double delta = delta_of(choice); choice != group.choice) {
      const std::optional<double> log_det = factor_update(own, delta, factor);
      if (!log_det) continue;
      const Vector whitened = factor.triangularView<Eigen::Lower>().solve(mean.segment(group.start, k));
      score +=
          ((static_cast<double>(k) * std::log1p(delta)) - *log_det - (delta * whitened.squaredNorm())) / 2;
    }
    score += group.log_prior[choice];
    if (score > best_score) std::tie(best, best_score) = std::pair(choice, score);
  }
  if (best == group.choice) return;

  // Only the groups still to come need the update.
  const double delta = delta_of(best);
  const Index rest = mean.size() - group.start - k;
  factor_update(own, delta, factor);
  MatrixSpan cross = covariance.block(group.start + k, group.start, rest, k);
  serial::solve_triangular(Side::kRight, factor, Op::kTransposed, cross);
  mean.tail(rest) -=
      delta * (cross * factor.triangularView<Eigen::Lower>().solve(mean.segment(group.start, k)));
  serial::add_gram(-delta, cross, Op::kPlain, covariance.bottomRightCorner(rest, rest));
  group.choice = best;
}

// Rival sets of terms are separate modes, between which single flips do not move. So each call starts with
// the terms of all of them on, and prunes these in a random order.
void resample_switches(ScaleGroup* switches, Vector mean, Matrix covariance, Random& random) {
  constexpr int kSweeps = 12;
  mirror_lower(covariance);
  const auto offer_flip = [&](Index j, double threshold) {
    ScaleGroup& group = switches[j];
    const Index other = 1 - group.choice;
    const double ratio = std::exp(group.log_scales[group.choice] - group.log_scales[other]);
    const double delta = (ratio * ratio) - 1;
    const double spread = 1 + (delta * covariance(j, j));
    const double log_odds = ((std::log(ratio * ratio / spread) - (delta * mean[j] * mean[j] / spread)) / 2) +
                            group.log_prior[other] - group.log_prior[group.choice];
    if (!(threshold < log_odds && spread > 0)) return;
    const Vector column = covariance.col(j);
    mean -= delta * mean[j] / spread * column;
    covariance.noalias() -= (delta / spread * column) * column.transpose();
    mean[j] *= ratio;
    covariance.col(j) *= ratio;
    covariance.row(j) *= ratio;
    group.choice = other;
  };
  for (Index j = 0; j < mean.size(); ++j) {
    if (switches[j].choice == 1 && switches[j].log_scales[1] < switches[j].log_scales[0])
      offer_flip(j, -HUGE_VAL);
  }
  for (Index step = 0; step < kSweeps * mean.size(); ++step) {
    const Index j = random.below(mean.size());
    offer_flip(j, std::log(random.uniform()));
  }
}

}  // namespace

void resample_scales(std::vector<ScaleGroup>& groups, std::size_t first_switch, Vector mean,
                     Matrix covariance, Random& random) {
  for (std::size_t g = 0; g < first_switch; ++g) resample_group(groups[g], mean, covariance, random);
  const auto count = static_cast<Index>(groups.size() - first_switch);
  if (count == 0) return;
  resample_switches(&groups[first_switch], mean.tail(count), covariance.bottomRightCorner(count, count),
                    random);
}

}  // namespace causalgp
