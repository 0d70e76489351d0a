#include "weights/statistics.hpp"

#include <algorithm>
#include <vector>

#include "linalg/dense.hpp"
#include "memory.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

constexpr Index kSlabRows = 256;

// Adds a slab's cells to `gram`, and returns each row's Σ w u if it is wanted. A row enters once, with the
// weighted mean of its cells; only the timed columns and the value vary about that, so only they are
// expanded.
Matrix add_slab(const Basis& basis, const Matrix& features, const Matrix& latent, const Sites& sites,
                bool with_sums, Matrix& gram) {
  const Index rows = features.rows();
  const auto timed = static_cast<Index>(basis.timed().size());
  const Vector precision = sites.precision.rowwise().sum().array() + 1e-200;
  const Vector root = precision.cwiseSqrt();
  const Matrix pull = sites.precision.cwiseProduct(latent) + sites.slope;
  const Vector value = pull.rowwise().sum().cwiseQuotient(precision);
  const Matrix mean_shapes =
      precision.cwiseInverse().asDiagonal() * sites.precision.lazyProduct(basis.shapes());

  Matrix pooled(rows, basis.width() + 1);
  pooled.leftCols(features.cols()) = root.asDiagonal() * features;
  for (Index t = 0; t < timed; ++t) {
    const TimedFeature& one = basis.timed()[t];
    pooled.col(features.cols() + t) = pooled.col(one.feature).cwiseProduct(mean_shapes.col(one.shape));
  }
  pooled.rightCols(1) = root.cwiseProduct(value);
  serial::add_gram(1, pooled, Op::kTransposed, gram);

  Matrix within(rows, timed + 1);
  for (Index period = 0; timed > 0 && period < basis.periods(); ++period) {
    const Vector own = sites.precision.col(period).cwiseSqrt();
    for (Index t = 0; t < timed; ++t) {
      const TimedFeature& one = basis.timed()[t];
      within.col(t) = own.array() * features.col(one.feature).array() *
                      (basis.shapes()(period, one.shape) - mean_shapes.col(one.shape).array());
    }
    within.col(timed) = pull.col(period).array() / (own.array() + 1e-100) - own.array() * value.array();
    serial::add_gram(1, within, Op::kTransposed, gram.bottomRightCorner(timed + 1, timed + 1));
  }
  return with_sums ? Matrix((root.asDiagonal() * pooled).transpose()) : Matrix();
}

}  // namespace

Statistics::Statistics(Index width, Index arms, Index clusters)
    : side_(width + 1), arms_(arms), clusters_(clusters) {
  // The sums, and the two copies that a fit holds beside them.
  require_memory(3 * static_cast<double>(sums_at(arms)) / static_cast<double>(side_ * side_), side_);
  values_.setZero(sums_at(arms));
}

Statistics::Statistics(Index width, Index arms, Index clusters, const VectorView& values)
    : side_(width + 1), arms_(arms), clusters_(clusters), values_(values) {
  if (values.size() != sums_at(arms) || !values.allFinite())
    throw InputError("the statistics do not come from this model's `summarize`");
}

Matrix Statistics::gram(Index arm) const {
  return Matrix::Map(values_.data() + gram_at(arm), side_, side_).selfadjointView<Eigen::Lower>();
}

void Statistics::add(const Basis& basis, const Likelihood& likelihood, const Data& data, const Position& at) {
  constexpr Index kTaskRows = 8 * kSlabRows;
  constexpr Index kTasksAtOnce = 16;  // Each has a Gram matrix of its own, and they are added in order.
  struct Task {
    Index arm;
    Index start;
    Index end;
    Matrix gram = {};
    Matrix sums = {};
    double log_density = 0;
  };
  std::vector<Task> tasks;
  for (Index arm = 0; arm < arms_; ++arm) {
    values_[arm] += data.of_arm(arm, data.weight).sum();
    for (Index start = data.start(arm); start < data.ends[arm]; start += kTaskRows)
      tasks.push_back({arm, start, std::min(start + kTaskRows, data.ends[arm])});
  }
  const auto run = [&](Task& task) {
    task.gram.setZero(side_, side_);
    task.sums.resize(side_, clusters_ > 0 ? task.end - task.start : 0);
    for (Index start = task.start; start < task.end; start += kSlabRows) {
      const Matrix features = basis.evaluate(data.x.middleRows(start, std::min(kSlabRows, task.end - start)));
      const Matrix latent = latent_at(basis, at, data, task.arm, start, features);
      const Sites sites = sites_at(likelihood, data, start, latent);
      task.log_density += sites.log_density.sum();
      const Matrix sums = add_slab(basis, features, latent, sites, clusters_ > 0, task.gram);
      if (clusters_ > 0) task.sums.middleCols(start - task.start, sums.cols()) = sums;
    }
  };
  for (Index first = 0, total = static_cast<Index>(tasks.size()); first < total; first += kTasksAtOnce) {
    const Index count = std::min(kTasksAtOnce, total - first);
    parallel_for(count, [&](Index i) { run(tasks[first + i]); });
    for (Index i = first; i < first + count; ++i) {
      const Task task = std::move(tasks[i]);
      values_[arms_ + task.arm] += task.log_density;
      values_.segment(gram_at(task.arm), side_ * side_) += task.gram.reshaped();
      for (Index row = 0; row < task.sums.cols(); ++row)
        values_.segment(sums_at(task.arm) + (side_ * data.cluster[task.start + row]), side_) +=
            task.sums.col(row);
    }
  }
}

Matrix latent_at(const Basis& basis, const Position& at, const Data& data, Index arm, Index start,
                 const MatrixView& features) {
  Matrix latent = basis.latent(features, at.weights.col(arm));
  for (Index i = 0; i < latent.rows() && at.effects.rows() > 0; ++i)
    latent.row(i).array() += at.effects(data.cluster[start + i], arm);
  return latent;
}

Matrix latent_at(const Basis& basis, const Position& at, const Data& data) {
  Matrix latent(data.rows(), data.periods());
  for (Index arm = 0; arm < data.arms(); ++arm) {
    parallel_chunks(data.count(arm), kSlabRows, [&](Index offset, Index size) {
      const Index start = data.start(arm) + offset;
      latent.middleRows(start, size) =
          latent_at(basis, at, data, arm, start, basis.evaluate(data.x.middleRows(start, size)));
    });
  }
  return latent;
}

}  // namespace causalgp
