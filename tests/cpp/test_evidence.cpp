// The summed statistics, against a regression on one expanded row for each cell.
#include <Eigen/LU>
#include <utility>

#include "expect.hpp"
#include "fixtures.hpp"
#include "weights/evidence.hpp"

namespace causalgp::test {
namespace {

// Three arms, three periods and four clusters, with weights, offsets and cells that are not seen.
struct Cells {
  static constexpr Index kRows = 24;
  static constexpr Index kPeriods = 3;
  static constexpr Index kCells = kRows * kPeriods;
  static constexpr Index kArms = 3;
  static constexpr Index kClusters = 4;
  static constexpr Index kWidth = 5;

  std::shared_ptr<const Likelihood> likelihood =
      likelihood_named("count").make(Eigen::Vector4d(1, 1, 9, 0.3));
  Basis basis{{{make_kernel("terms", terms_settings({{}, {{{0}}}, {{{1}}}}))}},
              normal_matrix(kPeriods, 2, 1),
              {{0, 0}, {2, 1}}};
  std::vector<Channel> channels{{0, Eigen::Vector3d(1, 1, 1)},
                                {0, Eigen::Vector3d(0, 1, -0.5)},
                                {0, Eigen::Vector3d(0.3, 1, 1), 1},
                                {3, Eigen::Vector3d(1, 1, 1)},
                                {4, Eigen::Vector3d(0, 0, 2)}};
  Variances variances{Eigen::Vector3d(0.7, 1, 1.6), 0.4, 0.2};
  Position at{0.3 * normal_matrix(kWidth, kArms, 2), 0.3 * normal_matrix(kClusters, kArms, 3)};
  Data data = Data::plain(normal_matrix(kRows, 2, 4), Vector::Zero(kRows), {7, 15, kRows});

  // For each cell: its columns of the channels and of the clusters' effects, and its site.
  Matrix design = Matrix::Zero(kCells, static_cast<Index>(channels.size()));
  Matrix membership = Matrix::Zero(kCells, kClusters* kArms);
  Vector latent = Vector::Zero(kCells);
  Vector value = Vector::Zero(kCells);
  Vector precision = Vector::Zero(kCells);
  Vector log_density = Vector::Zero(kArms);

  Cells() {
    data.y = normal_matrix(kRows, kPeriods, 5).array().square().round();
    data.exposure = (normal_matrix(kRows, kPeriods, 6).array() + 1).max(0.0);
    data.offset = 0.2 * normal_matrix(kRows, 1, 7);
    data.weight = normal_matrix(kRows, 1, 8).cwiseAbs();
    data.weight[3] = 0;
    data.noise = (0.3 * normal_matrix(kRows, 1, 9)).array().exp();
    for (Index arm = 0; arm < kArms; ++arm) {
      for (Index i = data.start(arm); i < data.ends[arm]; ++i) {
        data.cluster.push_back(i % (arm == 0 ? 2 : kClusters));
        for (Index period = 0; period < kPeriods; ++period) expand(arm, i, period);
      }
    }
  }

  void expand(Index arm, Index i, Index period) {
    const Index cell = (i * kPeriods) + period;
    Vector columns(kWidth);
    columns << 1, data.x(i, 0), data.x(i, 1), basis.shapes()(period, 0),
        data.x(i, 1) * basis.shapes()(period, 1);
    for (Index j = 0; j < design.cols(); ++j)
      design(cell, j) = columns[channels[j].column + (arm * channels[j].stride)] * channels[j].direction[arm];
    membership(cell, data.cluster[i] + (arm * kClusters)) = 1;
    latent[cell] = columns.dot(at.weights.col(arm)) + at.effects(data.cluster[i], arm);
    if (data.exposure(i, period) == 0) return;
    const Site site =
        likelihood->site(data.y(i, period), data.exposure(i, period), data.offset[i] + latent[cell]);
    value[cell] = latent[cell] + (site.slope / site.precision);
    precision[cell] = data.weight[i] / data.noise[i] * site.precision / variances.dispersion[arm];
    log_density[arm] += data.weight[i] / data.noise[i] * site.log_density;
  }

  Statistics statistics() const {
    Statistics sums(kWidth, kArms, kClusters);
    sums.add(basis, *likelihood, data, at);
    return sums;
  }

  Matrix effects_prior() const {
    Matrix prior = Matrix::Identity(kClusters, kClusters).replicate(kArms, kArms) * variances.level;
    prior.diagonal().array() += variances.own;
    return prior;
  }

  // The inverse of the values' covariance given the weights.
  Matrix marginal_precision() const {
    const Matrix shared = precision.asDiagonal() * membership * effects_prior() * membership.transpose();
    return (Matrix::Identity(kCells, kCells) + shared).inverse() * precision.asDiagonal();
  }
};

}  // namespace

TEST_CASE("the normal equations are those of generalised least squares on the cells") {
  const Cells cells;
  const Statistics statistics = cells.statistics();
  const NormalEquations equations = Evidence(statistics, cells.channels).equations(cells.variances);
  const Matrix weighted = cells.design.transpose() * cells.marginal_precision();
  CHECK_CLOSE(equations.precision, weighted * cells.design, 1e-9);
  CHECK_CLOSE(equations.score, weighted * cells.value, 1e-9);
  CHECK_CLOSE(statistics.log_density(), cells.log_density, 1e-10);
}

TEST_CASE("clusters' effects and a step's gain are those of the dense regression") {
  const Cells cells;
  const Statistics statistics = cells.statistics();
  const Evidence evidence(statistics, cells.channels);
  const Vector weights = normal_matrix(cells.design.cols(), 1, 10);
  const Position next = evidence.position(weights, cells.variances);

  const Matrix cross = cells.effects_prior() * cells.membership.transpose();
  const Matrix gain = cross * cells.marginal_precision();
  const Vector effects = gain * (cells.value - cells.design * weights);
  CHECK_CLOSE(Vector(next.effects.reshaped()), effects, 1e-9);
  const Matrix doubt = cells.effects_prior() - gain * cross.transpose();
  for (Index c = 0; c < Cells::kClusters; ++c) {
    const std::vector<Index> own{c, c + Cells::kClusters, c + (2 * Cells::kClusters)};
    CHECK_CLOSE(evidence.effect_variances(cells.variances).col(c), Vector(Matrix(doubt(own, own)).reshaped()),
                1e-9);
  }

  const Vector latent = cells.design * weights + cells.membership * effects;
  const auto squares = [&](const Vector& gaps) { return cells.precision.dot(gaps.cwiseAbs2()); };
  const Pair step((squares(cells.value - cells.latent) - squares(cells.value - latent)) / 2,
                  squares(latent - cells.latent));
  CHECK_CLOSE(evidence.step(cells.at, next, cells.variances), step, 1e-9);
}

TEST_CASE("statistics add up over any split of the rows") {
  const Cells cells;
  Vector total = Vector::Zero(cells.statistics().values().size());
  std::vector<Index> rows;
  for (Index i = 0; i < Cells::kRows; ++i) {
    rows.push_back(i);
    if (i != 4 && i != 9 && i + 1 != Cells::kRows) continue;
    Statistics part(Cells::kWidth, Cells::kArms, Cells::kClusters);
    part.add(cells.basis, *cells.likelihood, cells.data.take(std::exchange(rows, {})), cells.at);
    total += part.values();
  }
  CHECK_CLOSE(total, cells.statistics().values(), 1e-12);
}

}  // namespace causalgp::test
