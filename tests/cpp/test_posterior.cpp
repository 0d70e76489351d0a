#include <Eigen/LU>
#include <numeric>

#include "causalgp/objective.hpp"
#include "causalgp/posterior.hpp"
#include "expect.hpp"
#include "fixtures.hpp"

namespace causalgp::test {
namespace {

// The mean and covariance of f₀ at the queries and then f₁, by conditioning the joint normal.
std::pair<Vector, Matrix> dense_posterior(const Covariance& prior, const Vector& theta,
                                          const Observations& data, const Matrix& queries) {
  const Index rows = data.rows() + queries.rows();
  Matrix x(rows, queries.cols());
  x << data.x, queries;
  std::vector<Index> asked;
  for (const Index shift : {Index{0}, rows}) {
    for (Index i = data.rows(); i < rows; ++i) asked.push_back(i + shift);
  }
  const Matrix joint = joint_covariance(prior, theta, x);
  const Matrix cross = joint(asked, places(data, rows));
  const Matrix gain = cross * Matrix(prior.assemble(theta, data).inverse());
  return {gain * data.y, joint(asked, asked) - gain * cross.transpose()};
}

void check_posterior(const ExactPosterior& posterior, const Matrix& queries, const Vector& mean,
                     const Matrix& covariance, double tolerance) {
  const Index m = queries.rows();
  const Matrix both = Matrix::Identity(2 * m, 2 * m);
  const Matrix effect = both.bottomRows(m) - both.topRows(m);
  const Matrix effects = effect * covariance * effect.transpose();
  CHECK_CLOSE(posterior.mean(queries).reshaped(), mean, tolerance);
  CHECK_CLOSE(posterior.covariance(queries, both.topRows(m), both.bottomRows(m)), covariance, tolerance);
  CHECK_CLOSE(posterior.variance(queries, {-1, 1}), effects.diagonal(), tolerance);
  CHECK_CLOSE(posterior.variance(queries.topRows(1), {0, 1}), covariance.block(m, m, 1, 1), tolerance);
}

}  // namespace

TEST_CASE("the exact posterior equals dense conditioning plus the spread due to theta") {
  const Observations data = small_data(35, 20);
  const Covariance prior = every_kernel(data.x);
  const Vector theta = away_from_start(prior);
  const Matrix queries = normal_matrix(5, 3, 8);
  const auto [mean, covariance] = dense_posterior(prior, theta, data, queries);
  check_posterior(ExactPosterior(prior, theta, data), queries, mean, covariance, 1e-10);

  const Matrix slopes = central_differences(
      [&](const Vector& at) { return dense_posterior(prior, at, data, queries).first; }, theta);
  const ExactPosterior uncertain(prior, theta, data, 2, 4 * Matrix::Identity(theta.size(), theta.size()));
  check_posterior(uncertain, queries, mean, 2 * covariance + slopes * slopes.transpose() / 4, 1e-7);
}

TEST_CASE("leave one out residuals equal refits") {
  const Observations data = small_data(20, 12);
  const Covariance prior = every_kernel(data.x);
  const Vector theta = away_from_start(prior);
  Matrix refits(20, 2);
  for (Index i = 0; i < 20; ++i) {
    std::vector<Index> others(20);
    std::iota(others.begin(), others.end(), 0);
    others.erase(others.begin() + i);
    const ExactPosterior refit(prior, theta, data.take(others));
    const int arm = i < data.controls ? 0 : 1;
    const Matrix row = data.x.row(i);
    refits.row(i) << data.y[i] - refit.mean(row)(0, arm),
        refit.variance(row, Pair::Unit(arm))[0] + (prior.noise(theta)[arm] * data.noise[i]);
  }
  CHECK_CLOSE(ExactPosterior(prior, theta, data).leave_one_out(), refits, 1e-10);
  CHECK_CLOSE(Objective(prior, {data}, {})(theta).residual, refits.col(0), 1e-10);
}

}  // namespace causalgp::test
