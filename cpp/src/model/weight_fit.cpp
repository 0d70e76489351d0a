// Each component's coupling is split into one or two directions in the plane of the arms. A latent is one
// feature along one direction, with a standard normal weight. Latents are scaled in groups: an additive
// kernel's by column, an inducing kernel's by direction, and terms one by one. The belief averages over
// draws of the groups' scales, so it allows for not knowing which of them matter.
#include "model/weight_fit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/features.hpp"
#include "kernels/priors.hpp"
#include "linalg/dense.hpp"
#include "model/scale_sampler.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

template <typename Statistics>
auto gram_of(Statistics& statistics, Index features, int arm) {
  const Index side = features + 1;
  using Target = std::conditional_t<std::is_const_v<Statistics>, const Matrix, Matrix>;
  return Eigen::Map<Target>(statistics.data() + 2 + (arm * side * side), side, side);
}

// The part that the arms share, if they share any, and then the part that is arm 1's own.
std::vector<Pair> directions_of(const PairMatrix& coupling) {
  std::vector<Pair> directions;
  double own = coupling(1, 1);
  if (coupling(0, 0) > 0) {
    directions.emplace_back(coupling.col(0) / std::sqrt(coupling(0, 0)));
    own -= directions[0][1] * directions[0][1];
  }
  if (own > 1e-12 * coupling(1, 1)) directions.emplace_back(0, std::sqrt(own));
  return directions;
}

// A scale that may lie from e⁻⁴ to e⁷ times `reference`, with the prior `penalty(log(scale / reference))`.
template <typename PenaltyOf>
ScaleGroup graded_group(Index start, double reference, double current, const PenaltyOf& penalty) {
  const Vector steps = Vector::LinSpaced(23, -4, 7);
  ScaleGroup group{start, 0, steps.array() + reference, -steps.unaryExpr(penalty), 0};
  (group.log_scales.array() - current).abs().minCoeff(&group.choice);
  return group;
}

class WeightFit {
 public:
  WeightFit(const Basis& basis, const VectorView& statistics)
      : basis_(basis),
        prior_(basis.prior()),
        p_(basis.size()),
        counts_(statistics.head(2)),
        noise_(prior_.noise(basis.theta())) {
    for (int arm = 0; arm < 2; ++arm) {
      grams_[arm] = gram_of(statistics, p_, arm);
      mirror_lower(grams_[arm]);
    }
    for (const bool terms : {false, true}) {
      first_switch_ = groups_.size();
      for (std::size_t q = 0; q < prior_.components().size(); ++q) {
        if ((kernel(q).name() == "terms") != terms) continue;
        for (const Pair& direction : directions_of(prior_.coupling(basis.theta(), q)))
          add_latents(q, direction);
      }
    }
  }

  WeightBelief run(const WeightBelief* previous, Index rounds) {
    if (previous != nullptr) resume(*previous);
    const auto size = static_cast<double>(latents_.size());
    constexpr double kAffordableFlops = 3e9;
    if (rounds == 0)
      rounds = static_cast<Index>(std::clamp(kAffordableFlops / (size * size * size), 10.0, 40.0));
    const Index warm_up = previous != nullptr ? 1 : 4;
    Random random(0);
    Matrix means(2 * p_, rounds);
    Matrix covariance = Matrix::Zero(2 * p_, 2 * p_);
    Matrix couplings = Matrix::Zero(4, static_cast<Index>(prior_.components().size()));
    for (Index round = -warm_up; round < rounds; ++round) {
      solve();
      if (round >= 0) {
        means.col(round) = by_feature(mean_);
        mirror_lower(covariance_);
        covariance += by_feature(by_feature(covariance_).transpose());
        add_couplings(couplings);
      }
      if (round + 1 == rounds) break;
      if (prior_.initial_log_noise().size() > 0) retune_noise();
      resample_scales(groups_, first_switch_, mean_, covariance_, random);
    }
    const Vector mean = means.rowwise().mean();
    add_gram(1, Matrix(means.colwise() - mean), Op::kPlain, covariance);
    mirror_lower(covariance);
    Vector log_scales(groups_.size());
    for (Index g = 0; g < log_scales.size(); ++g) log_scales[g] = groups_[g].log_scales[groups_[g].choice];
    return {mean.reshaped(p_, 2), covariance / rounds, log_scales, noise_, couplings / rounds};
  }

 private:
  struct Latent {
    Index feature;
    Pair direction;
    std::size_t group;
    std::size_t component;
  };

  void add_latents(std::size_t q, const Pair& direction) {
    const Kernel& own = kernel(q);
    const Index* columns = own.feature_groups();
    for (Index f = 0; f < basis_.slice(q).size; ++f) {
      const auto start = static_cast<Index>(latents_.size());
      if (own.name() == "terms") {
        const Vector second = Vector::Unit(2, 1);
        const TermPrior term = term_prior(own, f);
        groups_.push_back(
            {start, 0, std::log(term.alternative / term.scale) * second, term.log_odds * second, 0});
      } else if (columns == nullptr && f == 0) {
        groups_.push_back(graded_group(start, 0, 0, [](double step) {
          Penalty penalty(1);
          add_power_tails(penalty, 0, step, 1, 1);
          return penalty.value;
        }));
      } else if (columns != nullptr && (f == 0 || columns[f] != columns[f - 1])) {
        const Vector reference = own.initial_theta();
        const double current = basis_.theta()[prior_.kernel_slice(q).start + columns[f]];
        groups_.push_back(f > 0 ? groups_.back()
                                : graded_group(start, reference[0], current, [&](double step) {
                                    return own.penalty(Vector(reference.array() + step)).value /
                                           static_cast<double>(reference.size());
                                  }));
        groups_.back().start = start;
        groups_.back().size = 0;
      }
      ++groups_.back().size;
      latents_.push_back({basis_.slice(q).start + f, direction, groups_.size() - 1, q});
    }
  }

  void resume(const WeightBelief& previous) {
    if (previous.log_scales.size() != static_cast<Index>(groups_.size())) {
      throw InputError("the scales do not suit the basis");
    }
    for (Index g = 0; g < previous.log_scales.size(); ++g) {
      (groups_[g].log_scales.array() - previous.log_scales[g]).abs().minCoeff(&groups_[g].choice);
    }
    noise_ = previous.noise;
  }

  void add_couplings(Matrix& couplings) const {
    for (const ScaleGroup& group : groups_) {
      const auto q = static_cast<Index>(latents_[group.start].component);
      const Pair loading = loadings_.row(group.start);
      if (kernel(q).feature_groups() == nullptr)
        couplings.col(q) += PairMatrix(loading * loading.transpose()).reshaped();
    }
  }

  const Kernel& kernel(std::size_t q) const { return *prior_.components()[q].kernel; }

  // The latents' mean, and the lower triangle of their covariance.
  void solve() {
    const auto size = static_cast<Index>(latents_.size());
    loadings_.resize(size, 2);
    Vector score = Vector::Zero(size);
    for (Index j = 0; j < size; ++j) {
      const Latent& latent = latents_[j];
      loadings_.row(j) = latent.direction * groups_[latent.group].scale();
      for (int arm = 0; arm < 2; ++arm)
        score[j] += loadings_(j, arm) * grams_[arm](p_, latent.feature) / noise_[arm];
    }
    weighted_ = loadings_ * noise_.cwiseInverse().asDiagonal();
    covariance_.resize(size, size);
    // Rounding in the sums can cost a nearly noiseless fit its definiteness.
    for (double jitter = 1e-13;; jitter *= 100) {
      if (jitter > 1e-2) throw InputError("the statistics are not those of any rows");
      parallel_chunks(size, 64, [&](Index start, Index count) {
        for (Index k = start; k < start + count; ++k) {
          for (Index j = k; j < size; ++j)
            covariance_(j, k) = evidence_term(j, k, 0) + evidence_term(j, k, 1);
          covariance_(k, k) += 1 + (jitter * covariance_(k, k));
        }
      });
      if (invert(covariance_)) break;
    }
    mean_ = covariance_.selfadjointView<Eigen::Lower>() * score;
  }

  double evidence_term(Index j, Index k, int arm) const {
    return weighted_(k, arm) * loadings_(j, arm) * grams_[arm](latents_[j].feature, latents_[k].feature);
  }

  // Rows for the latents become rows for arm 0's features and then arm 1's.
  Matrix by_feature(const Matrix& by_latent) const {
    Matrix result = Matrix::Zero(2 * p_, by_latent.cols());
    parallel_chunks(result.cols(), 64, [&](Index start, Index count) {
      for (Index c = start; c < start + count; ++c) {
        for (Index j = 0; j < by_latent.rows(); ++j) {
          result(latents_[j].feature, c) += loadings_(j, 0) * by_latent(j, c);
          result(p_ + latents_[j].feature, c) += loadings_(j, 1) * by_latent(j, c);
        }
      }
    });
    return result;
  }

  void retune_noise() {
    constexpr double kSteadyingRows = 5;
    const Matrix weights = by_feature(mean_);
    const double freedom = static_cast<double>(mean_.size()) - covariance_.trace();
    double second = 0;
    for (Index k = 0; k < mean_.size(); ++k) {
      second += covariance_(k, k) * evidence_term(k, k, 1);
      for (Index j = k + 1; j < mean_.size(); ++j) second += 2 * covariance_(j, k) * evidence_term(j, k, 1);
    }
    const Pair used(freedom - second, second);
    for (int arm = 0; arm < 2; ++arm) {
      Vector residual(p_ + 1);
      residual << -weights.col(0).segment(arm * p_, p_), 1;
      const double squares = std::max(0.0, residual.dot(grams_[arm] * residual));
      noise_[arm] =
          std::max(Covariance::kNoiseFloor, (squares + (kSteadyingRows * noise_[arm])) /
                                                (std::max(0.0, counts_[arm] - used[arm]) + kSteadyingRows));
    }
  }

  const Basis& basis_;
  const Covariance& prior_;
  Index p_;
  Pair counts_;
  Pair noise_;
  std::array<Matrix, 2> grams_;
  std::vector<Latent> latents_;
  std::vector<ScaleGroup> groups_;
  std::size_t first_switch_ = 0;
  Matrix loadings_;
  Matrix weighted_;  // The loadings over the noise.
  Matrix covariance_;
  Vector mean_;
};

}  // namespace

Vector empty_statistics(const Basis& basis) {
  return Vector::Zero(2 + (2 * (basis.size() + 1) * (basis.size() + 1)));
}

void add_statistics(const Basis& basis, const Observations& data, Vector& statistics) {
  constexpr Index kBatch = 2048;
  const Index p = basis.size();
  Matrix batch(std::min(kBatch, data.rows()), p + 1);
  for (int arm = 0; arm < 2; ++arm) {
    statistics[arm] += static_cast<double>(data.count(arm));
    for (Index done = 0; done < data.count(arm); done += kBatch) {
      const Index rows = std::min(kBatch, data.count(arm) - done);
      parallel_chunks(rows, 128, [&](Index offset, Index size) {
        const Index start = data.start(arm) + done + offset;
        auto target = batch.middleRows(offset, size);
        basis.features(data.x.middleRows(start, size), target.leftCols(p));
        target.col(p) = data.y.segment(start, size);
        const Vector root = data.noise.segment(start, size).cwiseSqrt().cwiseInverse();
        if (!root.isOnes(0)) target.array().colwise() *= root.array();
      });
      add_gram(1, batch.topRows(rows), Op::kTransposed, gram_of(statistics, p, arm));
    }
  }
}

WeightBelief fit_weights(const Basis& basis, const VectorView& statistics, const WeightBelief* previous,
                         Index rounds) {
  if (statistics.size() != 2 + (2 * (basis.size() + 1) * (basis.size() + 1)) || !statistics.allFinite()) {
    throw InputError("the statistics do not come from this model's `summarize`");
  }
  return WeightFit(basis, statistics).run(previous, rounds);
}

}  // namespace causalgp
