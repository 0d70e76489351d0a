#include "weights/basis.hpp"

#include <algorithm>
#include <utility>

#include "linalg/dense.hpp"

namespace causalgp {
namespace {

Matrix embedding_of(const Source& source, const MatrixView& x) {
  if (source.columns.empty()) return source.kernel->embed(source.theta, x);
  return source.kernel->embed(source.theta, Matrix(x(Eigen::indexing::all, source.columns)));
}

}  // namespace

Index feature_count(const Source& source) {
  const Kernel& kernel = *source.kernel;
  if (kernel.feature_groups() == nullptr) return source.points.rows();
  return kernel.embed(Vector::Zero(kernel.initial_theta().size()), Matrix(0, kernel.columns_needed())).cols();
}

Basis::Basis(std::vector<Source> sources, Matrix shapes, std::vector<TimedFeature> timed)
    : sources_(std::move(sources)), shapes_(std::move(shapes)), timed_(std::move(timed)) {
  const auto require = [](bool valid) {
    if (!valid) throw InputError("the parts of a basis do not suit each other");
  };
  for (Source& source : sources_) {
    const Kernel& kernel = *source.kernel;
    require(source.columns.empty() || static_cast<Index>(source.columns.size()) >= kernel.columns_needed());
    Inducing& own = inducing_.emplace_back();
    starts_.push_back(starts_.back() + feature_count(source));
    if (kernel.feature_groups() != nullptr) {
      source.theta.setZero(kernel.initial_theta().size());
      continue;
    }
    require(source.theta.size() == kernel.initial_theta().size() &&
            source.points.cols() >= kernel.columns_needed());
    own.embedded = kernel.embed(source.theta, source.points);
    Tile among;
    kernel.evaluate(own.embedded, own.embedded, among);
    among.value.diagonal().array() += 1e-9;
    own.whitener.setIdentity(source.points.rows(), source.points.rows());
    solve_lower(jittered_cholesky(std::move(among.value)), Op::kPlain, own.whitener);
  }
  require(periods() > 0);
  for (const TimedFeature& one : timed_) require(one.feature < features() && one.shape < shapes_.cols());
}

Index Basis::columns_needed() const {
  Index needed = 0;
  for (const Source& source : sources_) {
    needed = std::max(needed, source.columns.empty()
                                  ? source.kernel->columns_needed()
                                  : 1 + *std::max_element(source.columns.begin(), source.columns.end()));
  }
  return needed;
}

Matrix Basis::evaluate(const MatrixView& x) const {
  thread_local Tile tile;
  Matrix out(x.rows(), features());
  for (std::size_t s = 0; s < sources_.size(); ++s) {
    const Source& source = sources_[s];
    const Matrix embedded = embedding_of(source, x);
    if (source.kernel->feature_groups() != nullptr) {
      out.middleCols(start(s), size(s)) = embedded;
      continue;
    }
    source.kernel->evaluate(embedded, inducing_[s].embedded, tile);
    serial::multiply_triangular(Side::kRight, inducing_[s].whitener, Op::kTransposed, tile.value);
    out.middleCols(start(s), size(s)) = tile.value;
  }
  return out;
}

Matrix Basis::missed(const MatrixView& x, const MatrixView& features, std::size_t source) const {
  const Matrix embedded = embedding_of(sources_[source], x);
  const MatrixView own = features.middleCols(start(source), size(source));
  Tile tile;
  sources_[source].kernel->evaluate(embedded, embedded, tile);
  serial::multiply(-1, own, Op::kPlain, own, Op::kTransposed, 1, tile.value);
  return tile.value;
}

Matrix Basis::latent(const MatrixView& features, const VectorView& weights) const {
  const Vector flat = features * weights.head(features.cols());
  if (timed_.empty()) return flat.replicate(1, periods());
  Matrix by_shape = Matrix::Zero(features.rows(), shapes_.cols());
  for (std::size_t t = 0; t < timed_.size(); ++t)
    by_shape.col(timed_[t].shape) +=
        weights[features.cols() + static_cast<Index>(t)] * features.col(timed_[t].feature);
  return by_shape.lazyProduct(shapes_.transpose()).colwise() + flat;
}

Matrix weights_by_arm(const std::vector<Channel>& channels, const VectorView& weights, Index width) {
  Matrix result = Matrix::Zero(width, channels[0].direction.size());
  for (std::size_t j = 0; j < channels.size(); ++j) {
    for (Index arm = 0; arm < result.cols(); ++arm)
      result(channels[j].column_in(arm), arm) += weights[static_cast<Index>(j)] * channels[j].direction[arm];
  }
  return result;
}

}  // namespace causalgp
