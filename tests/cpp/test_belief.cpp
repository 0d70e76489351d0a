// Beliefs: their marginals, sums and draws against one dense covariance.
#include <Eigen/Cholesky>
#include <Eigen/LU>

#include "belief/mixture.hpp"
#include "exact/exact_belief.hpp"
#include "expect.hpp"
#include "fixtures.hpp"
#include "weights/weight_belief.hpp"

namespace causalgp::test {
namespace {

// Of f₀ at the queries and then f₁.
Gaussian joint_of(const ExactPosterior& posterior, const Matrix& queries) {
  const Index m = queries.rows();
  const Matrix both = Matrix::Identity(2 * m, 2 * m);
  return {posterior.mean(queries).reshaped(),
          posterior.covariance(queries, both.topRows(m), both.bottomRows(m))};
}

void check_belief(const Belief& belief, const Matrix& queries, const Gaussian& expected) {
  constexpr Index kDraws = 4000;
  const Index m = queries.rows();
  const Matrix each = Matrix::Identity(m, m);
  const Gaussian sums = belief.sums(queries, {{0, 1}, m, [&](Index /*arm*/, Index start, Index size) {
                                                return Matrix(each.middleRows(start, size));
                                              }});
  CHECK_CLOSE(sums.mean, expected.mean, 1e-6);
  CHECK_CLOSE(sums.covariance, expected.covariance, 1e-6);

  Matrix difference(m, 2 * m);
  difference << -each, each;
  const Matrix effects = difference * expected.covariance * difference.transpose();
  const Loadings effect{-Matrix::Ones(1, 1), Matrix::Ones(1, 1)};
  const auto marginals = belief.marginals(queries);
  CHECK_CLOSE(marginals->mean(1), expected.mean.tail(m), 1e-6);
  CHECK_CLOSE(marginals->variance(effect), effects.diagonal(), 1e-6);

  Random random(0);
  const Matrix draws = belief.deviations(queries, {effect}, kDraws, random);
  CHECK_CLOSE(draws.transpose() * draws / kDraws / effects.maxCoeff(), effects / effects.maxCoeff(), 0.08);
}

}  // namespace

TEST_CASE("a mixture of beliefs has the moments of its members pooled") {
  const Observations data = small_data(20, 12);
  const Covariance prior = every_kernel(data.x);
  const Matrix queries = normal_matrix(4, 3, 8);
  std::vector<std::shared_ptr<const Belief>> members;
  Vector mean = Vector::Zero(8);
  Matrix square = Matrix::Zero(8, 8);
  for (const auto& [weight, theta] : {std::pair{0.3, prior.initial_theta()}, {0.7, away_from_start(prior)}}) {
    const auto posterior = std::make_shared<ExactPosterior>(prior, theta, data);
    const Gaussian own = joint_of(*posterior, queries);
    members.push_back(make_exact_belief(posterior));
    mean += weight * own.mean;
    square += weight * (own.covariance + own.mean * own.mean.transpose());
  }
  check_belief(*make_mixture(members, Pair(0.3, 0.7)), queries, {mean, square - mean * mean.transpose()});
}

TEST_CASE("with every row an inducing point, the belief about weights is the exact one, at a new row too") {
  const Observations data = small_data(16, 9);
  const Covariance prior({every_kernel(data.x).components()[1]}, Pair(-1, -0.6));
  const Vector theta = prior.initial_theta();
  const auto kernel = prior.components()[0].kernel;
  const auto basis =
      std::make_shared<Basis>(std::vector<Source>{{kernel, {}, kernel->initial_theta(), data.x}});
  const Matrix coupling = prior.coupling(theta, 0);
  const Matrix directions = coupling.llt().matrixL();
  const Matrix features = basis->evaluate(data.x);

  std::vector<Channel> channels;
  Matrix design(16, 32);
  Vector noise = data.noise;
  for (Index i = 0; i < 16; ++i) {
    const Index arm = i < data.controls ? 0 : 1;
    design.row(i) << directions(arm, 0) * features.row(i), directions(arm, 1) * features.row(i);
    noise[i] *= prior.noise(theta)[arm];
  }
  channels.reserve(32);
  for (Index j = 0; j < 32; ++j) channels.push_back({j % 16, directions.col(j / 16)});
  const Matrix weighted = design.transpose() * noise.cwiseInverse().asDiagonal();
  const Matrix covariance = Matrix(weighted * design + Matrix::Identity(32, 32)).inverse();
  const WeightBelief belief(basis, channels, {covariance * weighted * data.y, covariance}, {{coupling}});

  Matrix queries = data.x.middleRows(7, 4);
  queries.row(3) = 3 * normal_matrix(1, 3, 8);
  check_belief(belief, queries, joint_of(ExactPosterior(prior, theta, data), queries));
}

TEST_CASE("stacking finds the blend that made the data, and drops a fit that is no use") {
  const Matrix fits = normal_matrix(2000, 3, 1);
  const Vector blend = Eigen::Vector3d(0.7, 0.3, 0);
  const Matrix gram = fits.transpose() * fits;
  const Vector weights = stacking_weights(gram, gram * blend, Eigen::Vector3d(0, 0, 200));
  CHECK_CLOSE(weights, blend, 0.01);
  CHECK(weights[2] == 0);
}

}  // namespace causalgp::test
