#include "model/basis.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/features.hpp"
#include "linalg/dense.hpp"

namespace causalgp {

// Randomly pivoted Cholesky: each point is drawn in proportion to the variance that the others leave.
std::vector<Matrix> choose_inducing_points(const Covariance& prior, const Vector& theta, const MatrixView& x,
                                           Index rows, Random& random) {
  const auto n = static_cast<double>(rows);
  const Index most = std::min(x.rows(), static_cast<Index>(std::clamp(9 * std::cbrt(n), 128.0, 288.0)));
  const Embedding embedding = prior.embed(theta, x);
  std::vector<Matrix> points(embedding.size());
  for (std::size_t q = 0; q < points.size(); ++q) {
    const Kernel& kernel = *prior.components()[q].kernel;
    if (kernel.feature_groups() != nullptr) continue;
    const double signal = prior.coupling(theta, q).trace() / prior.noise(theta).minCoeff();
    const double negligible = std::clamp(0.5 / (n * signal), 1e-8, 0.01);
    Vector left = kernel.diagonal(embedding[q]);
    Matrix factor(x.rows(), most);
    std::vector<Index> chosen;
    Tile tile;
    for (Index k = 0; k < most && (left.mean() > negligible || left.maxCoeff() > 100 * negligible); ++k) {
      Index pivot = 0;
      for (double mass = random.uniform() * left.sum(); pivot + 1 < left.size() && mass > left[pivot];
           ++pivot) {
        mass -= left[pivot];
      }
      if (left[pivot] < negligible / 10) left.maxCoeff(&pivot);
      kernel.evaluate(embedding[q], embedding[q].middleRows(pivot, 1), tile);
      factor.col(k) =
          (tile.value - factor.leftCols(k) * factor.row(pivot).head(k).transpose()) / std::sqrt(left[pivot]);
      left = (left - factor.col(k).cwiseAbs2()).cwiseMax(0.0);
      chosen.push_back(pivot);
    }
    points[q] = x(chosen, Eigen::all);
  }
  return points;
}

Basis::Basis(Covariance prior, Vector theta, std::vector<Matrix> inducing_points)
    : prior_(std::move(prior)), theta_(std::move(theta)), inducing_points_(std::move(inducing_points)) {
  const std::vector<Component>& components = prior_.components();
  for (std::size_t q = 0; q < components.size(); ++q) {
    const Kernel& kernel = *components[q].kernel;
    const auto twin = std::find_if(sources_.begin(), sources_.end(), [&](const Source& source) {
      return have_same_features(kernel, *components[source.component].kernel);
    });
    if (twin != sources_.end()) {
      slices_.push_back(slices_[twin->component]);
      continue;
    }
    const Covariance::Slice own = prior_.kernel_slice(q);
    Source& source = sources_.emplace_back(Source{q, Vector::Zero(own.size), {}, {}});
    Index count = inducing_points_[q].rows();
    if (kernel.feature_groups() != nullptr) {
      count = kernel.embed(source.theta, Matrix(0, kernel.columns_needed())).cols();
    } else {
      prior_.check(theta_, inducing_points_[q].cols());
      source.theta = theta_.segment(own.start, own.size);
      source.embedded_points = kernel.embed(source.theta, inducing_points_[q]);
      Tile among;
      kernel.evaluate(source.embedded_points, source.embedded_points, among);
      among.value.diagonal().array() += 1e-9;
      source.whitener.setIdentity(count, count);
      solve_lower(jittered_cholesky(std::move(among.value)), Op::kPlain, source.whitener);
    }
    slices_.push_back({size_, count});
    size_ += count;
  }
}

void Basis::features(const MatrixView& x, MatrixSpan out) const {
  thread_local Tile tile;
  for (const Source& source : sources_) {
    const Kernel& kernel = *prior_.components()[source.component].kernel;
    MatrixSpan target = out.middleCols(slices_[source.component].start, slices_[source.component].size);
    if (kernel.feature_groups() != nullptr) {
      target = kernel.embed(source.theta, x);
      continue;
    }
    kernel.evaluate(kernel.embed(source.theta, x), source.embedded_points, tile);
    serial::multiply_triangular(Side::kRight, source.whitener, Op::kTransposed, tile.value);
    target = tile.value;
  }
}

}  // namespace causalgp
