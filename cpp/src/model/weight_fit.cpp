// Each component's coupling is split into one or two directions in the plane of the arms. A latent is one
// feature along one direction, with a standard normal weight. Latents are scaled in groups: an additive
// kernel's by column, an inducing kernel's by direction. MacKay's fixed-point rule tunes the groups' scales.
#include "model/weight_fit.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "kernels/priors.hpp"
#include "linalg/dense.hpp"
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

class WeightFit {
 public:
  WeightFit(const Basis& basis, const VectorView& statistics)
      : basis_(basis), prior_(basis.prior()), p_(basis.size()), counts_(statistics.head(2)), noise_(prior_.noise(basis.theta())) {
    for (int arm = 0; arm < 2; ++arm) {
      grams_[arm] = gram_of(statistics, p_, arm);
      mirror_lower(grams_[arm]);
    }
    std::vector<double> scales;
    for (std::size_t q = 0; q < prior_.components().size(); ++q) {
      const Index* own_groups = kernel(q).feature_groups();
      const Covariance::Slice parameters = prior_.kernel_slice(q);
      for (const Pair& direction : directions_of(prior_.coupling(basis.theta(), q))) {
        const auto first = static_cast<Index>(scales.size());
        for (Index j = 0; j < (own_groups != nullptr ? parameters.size : 1); ++j) {
          scales.push_back(own_groups != nullptr ? basis.theta()[parameters.start + j] : 0);
        }
        parts_.push_back({q, direction, first, static_cast<Index>(scales.size()) - first});
        for (Index f = 0; f < basis.slice(q).size; ++f) {
          const Index group = own_groups != nullptr ? own_groups[f] : 0;
          latents_.push_back({basis.slice(q).start + f, direction, group < 0 ? -1 : first + group});
        }
      }
    }
    log_scales_ = Eigen::Map<Vector>(scales.data(), static_cast<Index>(scales.size()));
  }

  WeightBelief run(const WeightBelief* previous) {
    if (previous != nullptr) {
      if (previous->log_scales.size() != log_scales_.size()) throw InputError("the scales do not suit the basis");
      log_scales_ = previous->log_scales;
      noise_ = previous->noise;
    }
    const int rounds = previous != nullptr ? 3 : static_cast<int>(knob("RETUNE", 8));
    for (int round = 0; round < rounds; ++round) {
      solve();
      if (retune() < 0.1) break;
    }
    solve();
    return belief();
  }

 private:
  struct Latent {
    Index feature;
    Pair direction;
    Index group;  // −1 for a fixed scale.
  };
  struct Part {
    std::size_t component;
    Pair direction;
    Index first_group;
    Index groups;
  };

  const Kernel& kernel(std::size_t q) const { return *prior_.components()[q].kernel; }

  // The latents' mean, and the lower triangle of their covariance.
  void solve() {
    const auto size = static_cast<Index>(latents_.size());
    loadings_.resize(size, 2);
    Vector score = Vector::Zero(size);
    for (Index j = 0; j < size; ++j) {
      const Latent& latent = latents_[j];
      loadings_.row(j) = latent.direction * (latent.group < 0 ? 1 : std::exp(log_scales_[latent.group]));
      for (int arm = 0; arm < 2; ++arm) score[j] += loadings_(j, arm) * grams_[arm](p_, latent.feature) / noise_[arm];
    }
    covariance_.resize(size, size);
    // Rounding in the sums can cost a nearly noiseless fit its definiteness.
    for (double jitter = 1e-13;; jitter *= 100) {
      if (jitter > 1e-2) throw InputError("the statistics are not those of any rows");
      parallel_chunks(size, 64, [&](Index start, Index count) {
        for (Index k = start; k < start + count; ++k) {
          for (Index j = k; j < size; ++j) covariance_(j, k) = evidence_term(j, k, 0) + evidence_term(j, k, 1);
          covariance_(k, k) += 1 + (jitter * covariance_(k, k));
        }
      });
      if (invert(covariance_)) break;
    }
    mean_ = covariance_.selfadjointView<Eigen::Lower>() * score;
  }

  double evidence_term(Index j, Index k, int arm) const {
    return loadings_(k, arm) / noise_[arm] * loadings_(j, arm) * grams_[arm](latents_[j].feature, latents_[k].feature);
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

  // Returns the largest gradient of the log posterior in any scale, in units of its standard deviation.
  double retune() {
    Vector energy = Vector::Zero(log_scales_.size());
    Vector freedom = energy;
    for (Index j = 0; j < mean_.size(); ++j) {
      if (latents_[j].group < 0) continue;
      energy[latents_[j].group] += mean_[j] * mean_[j];
      freedom[latents_[j].group] += std::max(0.0, 1 - covariance_(j, j));
    }
    double largest = 0;
    for (const Part& part : parts_) {
      auto own = log_scales_.segment(part.first_group, part.groups);
      Penalty penalty(1);
      if (kernel(part.component).feature_groups() != nullptr) {
        penalty = kernel(part.component).penalty(own);
      } else {
        add_power_tails(penalty, 0, own[0], knob("WS_SHAPE", 0.3), 1);
      }
      for (Index g = 0; g < part.groups; ++g) {
        const double up = energy[part.first_group + g] + std::max(0.0, -penalty.gradient[g]) + 1e-9;
        const double down = freedom[part.first_group + g] + std::max(0.0, penalty.gradient[g]) + 1e-9;
        const double damping = penalty.curvature[g] / 2;
        own[g] += std::clamp(std::log((up + damping) / (down + damping)) * knob("WS_STEP", 0.6), -1.5, 1.5);
        largest = std::max(largest, std::abs(up - down) / std::sqrt(1 + up + down));
      }
    }
    if (knob("DEBUG", 0) > 0) std::fprintf(stderr, "latents %ld p %ld largest %.2f dof %.1f\n", mean_.size(), p_, largest, freedom.sum());
    if (prior_.initial_log_noise().size() > 0) retune_noise();
    return largest;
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
      noise_[arm] = std::max(Covariance::kNoiseFloor, (squares + (kSteadyingRows * noise_[arm])) /
                                                          (std::max(0.0, counts_[arm] - used[arm]) + kSteadyingRows));
    }
  }

  WeightBelief belief() {
    mirror_lower(covariance_);
    Matrix couplings = Matrix::Zero(4, static_cast<Index>(prior_.components().size()));
    for (const Part& part : parts_) {
      if (kernel(part.component).feature_groups() != nullptr) continue;
      const Pair scaled = part.direction * std::exp(log_scales_[part.first_group]);
      couplings.col(static_cast<Index>(part.component)) += PairMatrix(scaled * scaled.transpose()).reshaped();
    }
    Matrix covariance = by_feature(by_feature(covariance_).transpose());
    mirror_lower(covariance);
    return {by_feature(mean_).reshaped(p_, 2), std::move(covariance), log_scales_, noise_, std::move(couplings)};
  }

  const Basis& basis_;
  const Covariance& prior_;
  Index p_;
  Pair counts_;
  Pair noise_;
  std::array<Matrix, 2> grams_;
  std::vector<Latent> latents_;
  std::vector<Part> parts_;
  Vector log_scales_;
  Matrix loadings_;
  Matrix covariance_;
  Vector mean_;
};

}  // namespace

Vector empty_statistics(const Basis& basis) { return Vector::Zero(2 + (2 * (basis.size() + 1) * (basis.size() + 1))); }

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

WeightBelief fit_weights(const Basis& basis, const VectorView& statistics, const WeightBelief* previous) {
  if (statistics.size() != 2 + (2 * (basis.size() + 1) * (basis.size() + 1)) || !statistics.allFinite()) {
    throw InputError("the statistics do not come from this model's `summarize`");
  }
  return WeightFit(basis, statistics).run(previous);
}

}  // namespace causalgp
