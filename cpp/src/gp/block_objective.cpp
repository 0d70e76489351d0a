#include "gp/block_objective.hpp"

#include <cmath>

#include "gp/tiling.hpp"
#include "linalg/dense.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

// The unobserved outcomes' variance is a small difference of large terms. Through Σ⁻¹ its rounding error
// grows as the square of Σ's condition number, and would reach whole nats, so past this bound on it the
// factor is used.
constexpr double kLargestInvertedCondition = 1e6;

// One forward pass to the value, and one reverse pass through the same tiles. ∂Σ/∂θ_j is never formed.
class BlockPass {
 public:
  BlockPass(const Covariance& covariance, const VectorView& theta, const Observations& data,
            const Criterion& criterion, Workspace& workspace)
      : covariance_(covariance),
        theta_(theta),
        data_(data),
        criterion_(criterion),
        work_(workspace),
        with_risk_(criterion.risk != 0),
        components_(covariance.components().size()),
        embedding_(covariance.embed(theta, data.x)),
        places_(lower_tiles(data)) {
    for (std::size_t q = 0; q < components_; ++q) couplings_.push_back(covariance.coupling(theta, q));
  }

  std::optional<Evaluation> run(bool with_information) {
    const Index n = data_.rows();
    work_.precision.resize(n, n);
    if (with_risk_) work_.cross.resize(n, n);
    work_.values.resize(places_.size() * components_);
    parallel_for(static_cast<Index>(places_.size()), [&](Index i) { assemble_tile(i); });
    const Vector noise = row_noise(data_, covariance_.noise(theta_));
    work_.precision.diagonal() += noise;
    Matrix factor;
    if (with_risk_ && work_.precision.diagonal().cwiseQuotient(noise).sum() > kLargestInvertedCondition) {
      factor = work_.precision;
      if (!cholesky(factor)) return std::nullopt;
    }

    const std::optional<double> log_det = invert(work_.precision);
    if (!log_det) return std::nullopt;
    alpha_ = work_.precision.selfadjointView<Eigen::Lower>() * data_.y;

    Evaluation result;
    result.scale = data_.y.dot(alpha_) / static_cast<double>(n);
    result.residual_variance = work_.precision.diagonal().cwiseInverse();
    result.residual = alpha_.cwiseProduct(result.residual_variance);
    const double log_two_pi = 1.8378770664093453;
    result.value =
        criterion_.evidence * (*log_det + (static_cast<double>(n) * (result.scale + log_two_pi))) / 2;
    partner_ = -criterion_.evidence / 4 * alpha_;

    if (with_risk_ || with_information) mirror_lower(work_.precision);
    if (with_information) {
      const Matrix tangent = covariance_.observed_tangent(theta_, data_, embedding_, alpha_);
      result.information = inner_product(tangent, product(work_.precision, tangent));
    }
    if (with_risk_) add_risk(factor, result);
    if (!std::isfinite(result.value) || result.residual_variance.minCoeff() <= 0) return std::nullopt;

    Matrix gradients = Matrix::Zero(theta_.size(), static_cast<Index>(places_.size()));
    parallel_for(gradients.cols(), [&](Index i) { pull_back_tile(i, gradients.col(i)); });
    result.gradient = gradients.rowwise().sum();
    return result;
  }

 private:
  const Kernel& kernel(std::size_t q) const { return *covariance_.components()[q].kernel; }
  Tile& values(Index tile, std::size_t q) { return work_.values[(tile * components_) + q]; }

  bool is_silent(std::size_t q, const TilePlace& place) const {
    return !with_risk_ && covariance_.coupling_slice(q).size < 3 &&
           couplings_[q](place.rows.arm, place.columns.arm) == 0;
  }

  void assemble_tile(Index i) {
    const TilePlace& place = places_[i];
    const int a = place.rows.arm;
    const int b = place.columns.arm;
    MatrixSpan sigma = place.of(work_.precision);
    sigma.setZero();
    if (with_risk_) {
      place.of(work_.cross).setZero();
      place.mirrored().of(work_.cross).setZero();
    }
    for (std::size_t q = 0; q < components_; ++q) {
      if (is_silent(q, place)) continue;
      Tile& tile = values(i, q);
      kernel(q).evaluate(band_of(embedding_[q], place.rows), band_of(embedding_[q], place.columns), tile);
      sigma += couplings_[q](a, b) * tile.value;
      if (!with_risk_) continue;
      place.of(work_.cross) += couplings_[q](a, 1 - b) * tile.value;
      if (!place.on_diagonal()) {
        place.mirrored().of(work_.cross) += couplings_[q](b, 1 - a) * tile.value.transpose();
      }
    }
  }

  // Adds the risk to the value, and leaves in the workspace and the members what its reverse pass needs.
  void add_risk(const Matrix& factor, Evaluation& result) {
    const Index rows = data_.rows();
    const auto n = static_cast<double>(rows);
    Matrix& solved = work_.solved_cross;
    if (factor.size() > 0) {
      solved = work_.cross;
      solve_cholesky(factor, solved);
    } else {
      solved.resize(rows, rows);
      multiply_into(work_.precision, Op::kPlain, work_.cross, Op::kPlain, solved);
    }

    double variance = -work_.cross.cwiseProduct(solved).sum() / n;
    for (std::size_t q = 0; q < components_; ++q) {
      const Pair prior = split_by_arm(kernel(q).diagonal(embedding_[q]), data_.controls).colwise().sum();
      variance += prior.dot(couplings_[q].diagonal().reverse()) / n;
    }
    // Noisier rows count for less, as they do in the evidence.
    const Vector weight = data_.noise.cwiseInverse() / data_.noise.cwiseInverse().sum();
    const double risk = weight.dot(result.residual.cwiseAbs2()) + (result.scale * variance);
    result.value += criterion_.risk * n / 2 * std::log(risk);

    const double outer = criterion_.risk * n / (2 * risk);
    variance_weight_ = outer * result.scale / n;
    const Vector pull =
        2 * outer * weight.cwiseProduct(result.residual).cwiseProduct(result.residual_variance);
    partner_ -= (work_.precision * pull + outer * variance / n * alpha_) / 2;

    // The part of ∂/∂Σ that is of full rank: P diag(pull ∘ r) P + (s²/n) UUᵀ. The evidence's P joins it here.
    work_.cross = criterion_.evidence / 2 * work_.precision;
    work_.precision *= pull.cwiseProduct(result.residual).cwiseAbs().cwiseSqrt().asDiagonal();
    add_gram(1, work_.precision, Op::kPlain, work_.cross);
    add_gram(variance_weight_, solved, Op::kPlain, work_.cross);
  }

  // ∂/∂Σ on one tile: a full-rank part, plus α partnerᵀ + partner αᵀ.
  void fill_sigma_weights(const TilePlace& place, Matrix& weights) const {
    const MatrixSpan full = place.of(with_risk_ ? work_.cross : work_.precision);
    const double share = with_risk_ ? 1 : criterion_.evidence / 2;
    const auto alpha = alpha_.segment(place.rows.start, place.rows.size);
    const auto partner = partner_.segment(place.rows.start, place.rows.size);
    weights.resize(place.rows.size, place.columns.size);
    for (Index j = 0; j < weights.cols(); ++j) {
      const Index column = place.columns.start + j;
      weights.col(j) = share * full.col(j) + partner_[column] * alpha + alpha_[column] * partner;
    }
    if (place.on_diagonal()) weights.triangularView<Eigen::StrictlyUpper>() = weights.transpose();
  }

  void pull_back_tile(Index i, VectorSpan gradient) {
    // Each use of a kernel's tile: the entry of the coupling that multiplies it, and the weights that meet
    // it.
    struct Use {
      int row_arm;
      int column_arm;
      double scale;
      MatrixView weights;
    };
    thread_local Matrix sigma_weights;
    thread_local Matrix other_weights;
    thread_local Matrix combined;
    const TilePlace& place = places_[i];
    const int a = place.rows.arm;
    const int b = place.columns.arm;
    fill_sigma_weights(place, sigma_weights);
    std::vector<Use> uses{{a, b, place.on_diagonal() ? 1.0 : 2.0, sigma_weights}};
    if (with_risk_) {
      uses.push_back({a, 1 - b, -2 * variance_weight_, place.of(work_.solved_cross)});
      if (place.on_diagonal()) {
        other_weights.setIdentity(place.rows.size, place.rows.size);
        uses.push_back({1 - a, 1 - a, variance_weight_, other_weights});
      } else {
        other_weights = place.mirrored().of(work_.solved_cross).transpose();
        uses.push_back({b, 1 - a, -2 * variance_weight_, other_weights});
      }
    }

    for (std::size_t q = 0; q < components_; ++q) {
      if (is_silent(q, place)) continue;
      const Tile& tile = values(i, q);
      if (const auto slice = covariance_.coupling_slice(q); slice.size > 0) {
        PairMatrix by_entry = PairMatrix::Zero();
        for (const Use& use : uses) {
          for (Index j = 0; j < tile.value.cols(); ++j) {
            by_entry(use.row_arm, use.column_arm) += use.scale * use.weights.col(j).dot(tile.value.col(j));
          }
        }
        for (Index p = 0; p < slice.size; ++p) {
          gradient[slice.start + p] +=
              by_entry.cwiseProduct(covariance_.coupling_derivative(theta_, q, p)).sum();
        }
      }
      const auto slice = covariance_.kernel_slice(q);
      if (slice.size == 0) continue;
      const auto scale = [&](const Use& use) {
        return use.scale * couplings_[q](use.row_arm, use.column_arm);
      };
      if (with_risk_) {
        combined = scale(uses[0]) * uses[0].weights + scale(uses[1]) * uses[1].weights +
                   scale(uses[2]) * uses[2].weights;
      }
      kernel(q).add_gradient(band_of(embedding_[q], place.rows), band_of(embedding_[q], place.columns), tile,
                             with_risk_ ? 1 : scale(uses[0]), with_risk_ ? combined : sigma_weights,
                             gradient.segment(slice.start, slice.size));
    }
    if (place.on_diagonal() && covariance_.initial_log_noise().size() > 0) {
      gradient.tail(2)[a] +=
          2 * (covariance_.noise(theta_)[a] - Covariance::kNoiseFloor) *
          sigma_weights.diagonal().dot(data_.noise.segment(place.rows.start, place.rows.size));
    }
  }

  const Covariance& covariance_;
  const VectorView& theta_;
  const Observations& data_;
  const Criterion& criterion_;
  Workspace& work_;
  bool with_risk_;
  std::size_t components_;
  Embedding embedding_;
  std::vector<TilePlace> places_;
  std::vector<PairMatrix> couplings_;
  Vector alpha_;
  Vector partner_;
  double variance_weight_ = 0;  // ∂value/∂v_i
};

}  // namespace

std::optional<Evaluation> evaluate_block(const Covariance& covariance, const VectorView& theta,
                                         const Observations& data, const Criterion& criterion,
                                         bool with_information, Workspace& workspace) {
  return BlockPass(covariance, theta, data, criterion, workspace).run(with_information);
}

}  // namespace causalgp
