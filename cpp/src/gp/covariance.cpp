#include "causalgp/covariance.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "causalgp/runtime.hpp"
#include "gp/tiling.hpp"
#include "kernels/priors.hpp"
#include "linalg/dense.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

VectorView part(const VectorView& theta, Covariance::Slice slice) {
  return theta.segment(slice.start, slice.size);
}

}  // namespace

void Observations::check() const {
  if (rows() == 0 || x.rows() != rows() || noise.size() != rows() || controls < 0 || controls > rows()) {
    throw InputError("observations need the same number of rows, at least one, in x, y and noise");
  }
  if (!x.allFinite() || !y.allFinite() || !noise.allFinite() || noise.minCoeff() <= 0) {
    throw InputError("observations must be finite, with positive noise");
  }
}

Observations Observations::take(const std::vector<Index>& chosen) const {
  return {x(chosen, Eigen::indexing::all), y(chosen), noise(chosen),
          std::lower_bound(chosen.begin(), chosen.end(), controls) - chosen.begin()};
}

Covariance::Covariance(std::vector<Component> components, Vector initial_log_noise)
    : components_(std::move(components)), initial_log_noise_(std::move(initial_log_noise)), starts_{0} {
  if (components_.empty()) throw InputError("a covariance needs at least one component");
  if (initial_log_noise_.size() != 0 && initial_log_noise_.size() != 2) {
    throw InputError("a covariance has two noise levels, or none");
  }
  for (const Component& component : components_) {
    const Index size = component.coupling.initial_theta.size();
    if (size == 2 || size > 3) throw InputError("a coupling has 0, 1 or 3 parameters");
    starts_.push_back(starts_.back() + size);
    starts_.push_back(starts_.back() + component.kernel->initial_theta().size());
  }
}

Vector Covariance::initial_theta() const {
  Vector theta(size());
  for (std::size_t q = 0; q < components_.size(); ++q) {
    theta.segment(coupling_slice(q).start, coupling_slice(q).size) = components_[q].coupling.initial_theta;
    theta.segment(kernel_slice(q).start, kernel_slice(q).size) = components_[q].kernel->initial_theta();
  }
  theta.tail(initial_log_noise_.size()) = initial_log_noise_;
  return theta;
}

std::vector<ParameterKind> Covariance::kinds() const {
  std::vector<ParameterKind> kinds;
  for (std::size_t q = 0; q < components_.size(); ++q) {
    for (Index i = 0; i < coupling_slice(q).size; ++i) {
      kinds.push_back(i < 2 ? ParameterKind::kLogAmplitude : ParameterKind::kCorrelation);
    }
    for (Index i = 0; i < kernel_slice(q).size; ++i) kinds.push_back(components_[q].kernel->kind(i));
  }
  kinds.resize(size(), ParameterKind::kLogNoise);
  return kinds;
}

Penalty Covariance::penalty(const VectorView& theta) const {
  Penalty total(size());
  const auto place = [&](const Penalty& penalty, Slice slice) {
    total.value += penalty.value;
    total.gradient.segment(slice.start, slice.size) = penalty.gradient;
    total.curvature.segment(slice.start, slice.size) = penalty.curvature;
  };
  for (std::size_t q = 0; q < components_.size(); ++q) {
    place(components_[q].coupling.penalty(part(theta, coupling_slice(q))), coupling_slice(q));
    place(components_[q].kernel->penalty(part(theta, kernel_slice(q))), kernel_slice(q));
  }
  for (Index arm = 0; arm < initial_log_noise_.size(); ++arm) {
    const Index i = starts_.back() + arm;
    add_normal(total, i, theta[i] - initial_log_noise_[arm], 1);
  }
  return total;
}

void Covariance::check(const VectorView& theta, Index columns) const {
  if (theta.size() != size()) {
    throw InputError("theta has " + std::to_string(theta.size()) + " entries; this kernel takes " +
                     std::to_string(size()));
  }
  if (!theta.allFinite()) throw InputError("theta holds a missing or infinite value");
  for (const Component& component : components_) {
    if (component.kernel->columns_needed() > columns) {
      throw InputError("kernel '" + component.kernel->name() + "' needs " +
                       std::to_string(component.kernel->columns_needed()) + " columns; there are " +
                       std::to_string(columns));
    }
  }
}

PairMatrix Covariance::coupling(const VectorView& theta, std::size_t q) const {
  return components_[q].coupling.matrix(part(theta, coupling_slice(q)));
}

PairMatrix Covariance::coupling_derivative(const VectorView& theta, std::size_t q, Index parameter) const {
  return components_[q].coupling.derivative(part(theta, coupling_slice(q)), parameter);
}

Pair Covariance::noise(const VectorView& theta) const {
  if (initial_log_noise_.size() == 0) return Pair::Ones();
  return (2 * theta.tail(2)).array().exp() + kNoiseFloor;
}

Embedding Covariance::embed(const VectorView& theta, const MatrixView& x) const {
  Embedding embedding;
  for (std::size_t q = 0; q < components_.size(); ++q) {
    embedding.push_back(components_[q].kernel->embed(part(theta, kernel_slice(q)), x));
  }
  return embedding;
}

Matrix Covariance::assemble(const VectorView& theta, const Observations& data) const {
  const Execution execution;
  data.check();
  check(theta, data.x.cols());
  const Embedding embedding = embed(theta, data.x);
  const std::vector<TilePlace> places = lower_tiles(data);
  Matrix sigma(data.rows(), data.rows());
  parallel_for(static_cast<Index>(places.size()), [&](Index i) {
    thread_local Tile tile;
    const TilePlace& place = places[i];
    MatrixSpan target = place.of(sigma);
    target.setZero();
    for (std::size_t q = 0; q < components_.size(); ++q) {
      const double weight = coupling(theta, q)(place.rows.arm, place.columns.arm);
      if (weight == 0) continue;
      components_[q].kernel->evaluate(band_of(embedding[q], place.rows), band_of(embedding[q], place.columns),
                                      tile);
      target += weight * tile.value;
    }
  });
  sigma.diagonal() += row_noise(data, noise(theta));
  mirror_lower(sigma);
  return sigma;
}

Matrix Covariance::tangent(const VectorView& theta, const Embedding& at, const Pair& direction,
                           const Embedding& from, Index controls, const VectorView& alpha) const {
  const Matrix split = split_by_arm(alpha, controls);
  Matrix result = Matrix::Zero(at[0].rows(), size());
  for (std::size_t q = 0; q < components_.size(); ++q) {
    const Kernel& kernel = *components_[q].kernel;
    if (const Slice slice = coupling_slice(q); slice.size > 0) {
      const Matrix sums = kernel.multiply(at[q], from[q], split);
      for (Index i = 0; i < slice.size; ++i) {
        result.col(slice.start + i) = sums.lazyProduct(coupling_derivative(theta, q, i) * direction);
      }
    }
    const Pair mix = coupling(theta, q) * direction;
    if (const Slice slice = kernel_slice(q); slice.size > 0 && !mix.isZero(0)) {
      result.middleCols(slice.start, slice.size) = kernel.tangent(at[q], from[q], Vector(split * mix));
    }
  }
  return result;
}

Matrix Covariance::observed_tangent(const VectorView& theta, const Observations& data,
                                    const Embedding& embedding, const VectorView& alpha) const {
  constexpr Index kRowsPerTask = 384;
  Matrix result(data.rows(), size());
  for (int arm = 0; arm < 2; ++arm) {
    parallel_chunks(data.count(arm), kRowsPerTask, [&](Index offset, Index rows) {
      const Band band{data.start(arm) + offset, rows, arm};
      Embedding at;
      for (const Matrix& all : embedding) at.emplace_back(band_of(all, band));
      result.middleRows(band.start, rows) =
          tangent(theta, at, Pair::Unit(arm), embedding, data.controls, alpha);
    });
  }
  if (initial_log_noise_.size() > 0) {
    const Pair slope = 2 * (noise(theta).array() - kNoiseFloor);
    result.rightCols(2) = split_by_arm(alpha.cwiseProduct(data.noise), data.controls) * slope.asDiagonal();
  }
  return result;
}

}  // namespace causalgp
