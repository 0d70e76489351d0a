#include "weights/inducing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "exact/covariances.hpp"
#include "indices.hpp"
#include "linalg/dense.hpp"
#include "prior/prior.hpp"
#include "search/additive_draft.hpp"

namespace causalgp {
namespace {

constexpr Index kRowsPerPoint = 5;

// Each row's cluster's mean residual, shrunk. Left in, it would pass for a rough function of the covariates.
Vector cluster_means(const Data& data, const WorkingProblem& problem, double noise) {
  Matrix sums = Matrix::Zero(1 + *std::max_element(data.cluster.begin(), data.cluster.end()), 2);
  const Vector residual = problem.residual();
  for (Index i = 0; i < data.rows(); ++i)
    sums.row(data.cluster[i]) += problem.weight[i] * Eigen::RowVector2d(residual[i], 1);
  return Vector(sums.col(0).array() / (sums.col(1).array() + (2 / (noise * noise))))(data.cluster);
}

// Halves the rows along their widest embedded coordinate, again and again, and writes each cell's mean. `x`
// and `embedded` have a column for each row.
void write_centroids(const Matrix& x, const Matrix& embedded, std::vector<Index> rows, MatrixSpan out) {
  const auto mean_of = [&](const Matrix& points) -> Vector {
    Vector sum = Vector::Zero(points.rows());
    for (const Index row : rows) sum += points.col(row);
    return sum / static_cast<double>(rows.size());
  };
  if (out.rows() == 1) {
    out = mean_of(x).transpose();
    return;
  }
  const Vector mean = mean_of(embedded);
  Vector squares = Vector::Zero(mean.size());
  for (const Index row : rows) squares += (embedded.col(row) - mean).cwiseAbs2();
  Index widest = 0;
  // With a slight tilt, so that rounding does not settle a tie.
  squares.cwiseProduct(Vector::LinSpaced(squares.size(), 1, 0.999)).maxCoeff(&widest);
  std::stable_sort(rows.begin(), rows.end(),
                   [&](Index a, Index b) { return embedded(widest, a) < embedded(widest, b); });
  const Index half = out.rows() / 2;
  const auto cut = rows.begin() + (static_cast<Index>(rows.size()) * half / out.rows());
  write_centroids(x, embedded, {rows.begin(), cut}, out.topRows(half));
  write_centroids(x, embedded, {cut, rows.end()}, out.bottomRows(out.rows() - half));
}

// Pivoted Cholesky among centroids: each point in turn is the one that explains most of what the others
// leave.
Matrix inducing_points(const Kernel& kernel, const Vector& theta, const Matrix& x, Index most,
                       double negligible) {
  Matrix candidates(std::clamp<Index>(x.rows() / kRowsPerPoint, 1, 2 * most), x.cols());
  write_centroids(x.transpose(), kernel.embed(theta, x).leftCols(x.cols()).transpose(),
                  index_range(0, x.rows()), candidates);
  const Matrix embedded = kernel.embed(theta, candidates);
  Tile tile;
  kernel.evaluate(embedded, embedded, tile);
  Matrix& left = tile.value;
  std::vector<Index> chosen;
  while (static_cast<Index>(chosen.size()) < most &&
         (chosen.empty() || left.diagonal().mean() > negligible)) {
    Index pivot = 0;
    (left.colwise().squaredNorm().transpose().array() * Vector::LinSpaced(left.cols(), 1, 0.999).array() /
     (left.diagonal().array().abs() + negligible / 10))
        .maxCoeff(&pivot);
    const Matrix column = left.col(pivot) / std::sqrt(left(pivot, pivot));
    serial::multiply(-1, column, Op::kPlain, column, Op::kTransposed, 1, left);
    chosen.push_back(pivot);
  }
  return candidates(chosen, Eigen::indexing::all);
}

}  // namespace

Induced induce_kernels(const Data& all, const Likelihood& likelihood, const Structure& whole,
                       const Draft& draft, const std::vector<Index>& columns, const Options& options) {
  // The scales are sampled afterwards on every row, so a rough tuning serves.
  constexpr TuningEffort kEffort{200, 30, 2.0};
  constexpr double kFewestTuningRows = 600;
  constexpr double kMostTuningRows = 3000;
  constexpr double kPointsPerCubeRoot = 7;
  constexpr double kFewestPoints = 48;
  constexpr double kMostPoints = 160;
  constexpr Index kMostRows = 6000;
  const auto rows = static_cast<double>(draft.rows);
  const auto tuning_rows = static_cast<Index>(std::clamp(rows / 4, kFewestTuningRows, kMostTuningRows));
  const auto most_points =
      static_cast<Index>(std::clamp(kPointsPerCubeRoot * std::cbrt(rows), kFewestPoints, kMostPoints));
  Structure radial;
  std::copy_if(whole.parts.begin(), whole.parts.end(), std::back_inserter(radial.parts), is_radial);
  if (radial.parts.empty()) return {{}, {{{}, {}, true}, 1, {}}};

  const Data wide = all.sample(kMostRows);
  WorkingProblem problem = problem_at(wide, likelihood, draft.findings.regression);
  Data data = wide;
  data.x = wide.x(Eigen::indexing::all, columns);
  if (!data.cluster.empty()) problem.target -= cluster_means(data, problem, draft.noise);
  if (whole.has(Part::kAdditive))
    problem.target -= AdditiveDraft(wide, problem, columns, draft.signal).fitted();
  const Observations observed =
      observations_of(data, problem, likelihood.is_gaussian()).take(data.sample_rows(tuning_rows));
  Draft mopping{{}, {}, draft.covariates, draft.rows, draft.signal, draft.noise, draft.missable};
  if (whole.has(Part::kAdditive)) mopping.signal *= prior::kAfterOthers;
  const Covariance prior =
      make_covariance(radial, observed, data.x.cols(), mopping, likelihood.is_gaussian());

  Induced induced{{}, tune(prior, observed, options, kEffort)};
  const Vector& theta = induced.tuned.minimum.theta;
  std::size_t q = 0;
  while (prior.components()[q].kernel->feature_groups() != nullptr) ++q;
  for (const Part part : radial.parts) {
    for (int kernels = part >= Part::kLmc ? 2 : 1; kernels > 0; --kernels, ++q) {
      const std::shared_ptr<const Kernel>& kernel = prior.components()[q].kernel;
      const Vector own = theta.segment(prior.kernel_slice(q).start, prior.kernel_slice(q).size);
      const PairMatrix coupling = induced.tuned.scale * prior.coupling(theta, q);
      // What is left out should be less than all the rows could detect.
      const double negligible =
          std::clamp(0.5 / (rows * problem.weight.mean() * coupling.trace()), 1e-7, 0.02);
      induced.kernels.push_back(
          {part,
           {kernel, columns, own, inducing_points(*kernel, own, data.x, most_points, negligible)},
           coupling});
    }
  }
  return induced;
}

}  // namespace causalgp
