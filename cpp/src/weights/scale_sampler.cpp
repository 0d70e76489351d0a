#include "weights/scale_sampler.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/dense.hpp"
#include "weights/switches.hpp"

namespace causalgp {
namespace {

Index draw_index(const Vector& log_weights, Random& random) {
  const Vector weights = (log_weights.array() - log_weights.maxCoeff()).max(-700.0).exp();
  Index index = 0;
  for (double mass = random.uniform() * weights.sum(); index + 1 < weights.size() && mass > weights[index];
       ++index)
    mass -= weights[index];
  return index;
}

// Rounding in the sums can cost a nearly noiseless fit its definiteness, so `attempt` gets growing jitters.
template <typename Attempt>
void with_jitter(const Attempt& attempt) {
  double jitter = 1e-13;
  while (!attempt(jitter)) {
    if (jitter > 1e-3) throw InputError("the statistics are not those of any rows");
    jitter *= 100;
  }
}

// The choices in a group's window. Large groups are dear to try; a narrower window for the rest would be slow
// to reach the scales of a large cohort.
Index window_width(const ScaleGroup& group) { return group.size > 32 ? 4 : 10; }

// Changing a group's prior precision from 1 to 1 + δ is a low-rank update of the posterior (m, C), and
// changes the log evidence by (k log(1 + δ) − log det(I + δC_gg) − δ m_gᵀ(I + δC_gg)⁻¹m_g) / 2.
// `group` gives its place in `given`, and the window's choices run from `first` to `last`.
void move_group(const ScaleGroup& group, const Vector& scales, const VectorView& log_prior, Index first,
                Index last, Index& choice, Conditional& given, Random& random) {
  const Index k = group.size;
  Matrix factor(k, k);
  Vector whitened(k);
  const auto update_for = [&](Index other) {
    const double delta = std::pow(scales[choice] / scales[other], 2) - 1;
    factor = delta * given.covariance.block(group.start, group.start, k, k);
    factor.diagonal().array() += 1;
    if (Eigen::LLT<Eigen::Ref<Matrix>>(factor).info() != Eigen::Success) return std::pair(delta, -HUGE_VAL);
    whitened = factor.triangularView<Eigen::Lower>().solve(given.mean.segment(group.start, k));
    return std::pair(delta,
                     (((static_cast<double>(k) * std::log1p(delta)) - (delta * whitened.squaredNorm())) / 2) -
                         factor.diagonal().array().log().sum());
  };
  Vector log_weights(last + 1 - first);
  for (Index other = first; other <= last; ++other)
    log_weights[other - first] = log_prior[other] + (other == choice ? 0 : update_for(other).second);
  const Index next = first + draw_index(log_weights, random);
  if (next == choice) return;

  // Only the groups still to come need the update.
  const double delta = update_for(next).first;
  const Index rest = given.mean.size() - group.start - k;
  MatrixSpan cross = given.covariance.block(group.start + k, group.start, rest, k);
  serial::solve_triangular(Side::kRight, factor, Op::kTransposed, cross);
  given.mean.tail(rest) -= delta * (cross * whitened);
  serial::add_gram(-delta, cross, Op::kPlain,
                   given.covariance.block(group.start + k, group.start + k, rest, rest));
  choice = next;
}

}  // namespace

ScaleSampler::ScaleSampler(const ScalePrior& prior, Matrix precision, Vector score)
    : prior_(prior), precision_(std::move(precision)), score_(std::move(score)) {
  for (const ScaleGroup& group : prior.groups)
    first_switch_ += prior.families[group.family].is_switch() ? 0 : 1;
}

Conditional ScaleSampler::active(const ScaleState& state, std::size_t groups) const {
  // A faint weight's prior variance times its precision is below these: at its scale, where it is a fiftieth
  // of a degree of freedom; and at its window's top, where its noise would move the evidence by a fraction of
  // a nat.
  constexpr double kFaintNow = 0.02;
  constexpr double kFaintAtTop = 0.5;
  Conditional result;
  result.prior_variances.setZero(score_.size());
  std::vector<double> scales;
  for (std::size_t g = 0; g < groups; ++g) {
    const ScaleGroup& group = prior_.groups[g];
    const Vector& grid = prior_.families[group.family].scales;
    const double scale = grid[state.choices[g]];
    const double top = g < state.ceilings.size() ? grid[std::min(state.ceilings[g], grid.size() - 1)] : scale;
    result.prior_variances.segment(group.start, group.size).setConstant(scale * scale);
    for (Index j = group.start; j < group.start + group.size && scale > 0; ++j) {
      // Correlated columns' lines and first waves can be faint singly and yet strong together.
      if (j > group.start && scale * scale * precision_(j, j) < kFaintNow &&
          top * top * precision_(j, j) < kFaintAtTop)
        continue;
      result.weights.push_back(j);
      scales.push_back(scale);
    }
  }
  result.scales = Vector::Map(scales.data(), static_cast<Index>(scales.size()));
  return result;
}

Matrix ScaleSampler::whitened_precision(const Conditional& active, double jitter) const {
  const Index size = active.scales.size();
  Matrix result(size, size);
  for (Index k = 0; k < size; ++k) {
    const double* column = &precision_(0, active.weights[k]);
    for (Index j = k; j < size; ++j)
      result(j, k) = active.scales[k] * active.scales[j] * column[active.weights[j]];
    result(k, k) += 1 + (jitter * result(k, k));
  }
  return result;
}

Conditional ScaleSampler::condition(const ScaleState& state) const {
  Conditional result = active(state, prior_.groups.size());
  with_jitter([&](double jitter) {
    result.covariance = whitened_precision(result, jitter);
    return invert(result.covariance).has_value();
  });
  result.mean =
      result.covariance.selfadjointView<Eigen::Lower>() * result.scales.cwiseProduct(score_(result.weights));
  return result;
}

// A window that is as likely from any choice in it keeps the step reversible.
void ScaleSampler::open_windows(ScaleState& state, Random& random) const {
  state.ceilings.resize(first_switch_);
  for (std::size_t g = 0; g < first_switch_; ++g)
    state.ceilings[g] = state.choices[g] + random.below(window_width(prior_.groups[g]));
}

void ScaleSampler::move_graded(ScaleState& state, Conditional given, Random& random) const {
  const auto place_after = [&](const ScaleGroup& group) -> Index {
    return std::lower_bound(given.weights.begin(), given.weights.end(), group.start + group.size) -
           given.weights.begin();
  };
  given.mean.conservativeResize(place_after(prior_.groups[first_switch_ - 1]));
  Index start = 0;
  for (std::size_t g = 0; g < first_switch_; ++g) {
    const ScaleGroup& group = prior_.groups[g];
    const ScaleFamily& family = prior_.families[group.family];
    const Index end = place_after(group);
    const Index ceiling = state.ceilings[g];
    move_group({start, end - start, group.family}, family.scales,
               family.log_prior.col(state.levels[group.family]),
               std::max<Index>(ceiling + 1 - window_width(group), 0),
               std::min(ceiling, family.scales.size() - 1), state.choices[g], given, random);
    start = end;
  }
  state.ceilings.clear();
  move_levels(state, random);
}

void ScaleSampler::move_switches(ScaleState& state, Random& random) const {
  constexpr int kSweeps = 3;  // They are cheap beside integrating out the other weights.
  const auto count = static_cast<Index>(prior_.groups.size() - first_switch_);
  if (count == 0) return;
  const Conditional others = active(state, first_switch_);
  const Index size = others.scales.size();
  Matrix factor;
  with_jitter([&](double jitter) {
    factor = whitened_precision(others, jitter);
    return cholesky(factor).has_value();
  });
  Matrix cross(count + 1, size);
  cross << precision_.bottomRows(count)(Eigen::indexing::all, others.weights),
      score_(others.weights).transpose();
  cross *= others.scales.asDiagonal();
  serial::solve_triangular(Side::kRight, factor, Op::kTransposed, cross);
  Matrix tableau = Matrix::Zero(count + 1, count + 1);
  tableau.leftCols(count) << precision_.bottomRightCorner(count, count), score_.tail(count).transpose();
  serial::add_gram(-1, cross, Op::kPlain, tableau);
  Switches switches(std::move(tableau));

  Index* const choices = &state.choices[first_switch_];
  const ScaleGroup* const groups = &prior_.groups[first_switch_];
  const auto family_of = [&](Index j) -> const ScaleFamily& { return prior_.families[groups[j].family]; };
  const auto variance = [&](Index j, Index choice) { return std::pow(family_of(j).scales[choice], 2); };
  const auto choose = [&](Index j, Index choice) {
    choices[j] = choice;
    switches.set(j, variance(j, choice));
  };
  // Against its being off.
  const auto log_odds = [&](Index j, Index choice, const Switches::Evidence& evidence) {
    const auto log_prior = family_of(j).log_prior.col(state.levels[groups[j].family]);
    return evidence.log_odds(variance(j, choice)) + log_prior[choice] - log_prior[0] - groups[j].cost;
  };
  for (Index j = 0; j < count; ++j) choose(j, choices[j]);

  Vector log_weights;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    std::vector<Index> on;
    for (Index j = 0; j < count; ++j) {
      log_weights.setZero(family_of(j).scales.size());
      for (Index choice = 1; choice < log_weights.size(); ++choice)
        log_weights[choice] = log_odds(j, choice, switches.evidence(j));
      choose(j, draw_index(log_weights, random));
      if (choices[j] > 0) on.push_back(j);
    }
    // Rival terms exclude each other, so one that is on also hands its scale to any that is off, or keeps it.
    for (std::size_t swap = 0; swap < (on.size() + 1) / 2; ++swap) {
      Index& holder = on[random.below(static_cast<Index>(on.size()))];
      const Index choice = choices[holder];
      log_weights.setConstant(count, -HUGE_VAL);
      log_weights[holder] = log_odds(holder, choice, switches.evidence(holder));
      for (Index j = 0; j < count; ++j) {
        if (choices[j] == 0 && choice < family_of(j).scales.size())
          log_weights[j] = log_odds(j, choice, switches.evidence_without(j, holder));
      }
      const Index next = draw_index(log_weights, random);
      if (next == holder) continue;
      choose(holder, 0);
      choose(holder = next, choice);
    }
    move_levels(state, random);
  }
}

void ScaleSampler::move_levels(ScaleState& state, Random& random) const {
  std::vector<Vector> log_weights;
  log_weights.reserve(prior_.families.size());
  for (const ScaleFamily& family : prior_.families)
    log_weights.emplace_back(family.level_prior + family.unlisted * family.log_prior.row(0).transpose());
  for (std::size_t g = 0; g < prior_.groups.size(); ++g) {
    const Index family = prior_.groups[g].family;
    log_weights[family] += prior_.families[family].log_prior.row(state.choices[g]).transpose();
  }
  for (std::size_t f = 0; f < log_weights.size(); ++f) state.levels[f] = draw_index(log_weights[f], random);
}

}  // namespace causalgp
