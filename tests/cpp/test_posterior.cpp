#include <Eigen/LU>
#include <numeric>

#include "causalgp/objective.hpp"
#include "expect.hpp"
#include "fixtures.hpp"
#include "model/averaging.hpp"
#include "model/likelihood.hpp"
#include "model/risks.hpp"
#include "model/weight_fit.hpp"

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

void check_posterior(const Posterior& posterior, const Matrix& queries, const Vector& mean,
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

TEST_CASE("a mixture has the moments of its members pooled") {
  const Observations data = small_data(20, 12);
  const Covariance prior = every_kernel(data.x);
  const Matrix queries = normal_matrix(4, 3, 8);
  std::vector<Mixture::Member> members;
  Vector mean = Vector::Zero(8);
  Matrix square = Matrix::Zero(8, 8);
  for (const auto& [weight, theta] : {std::pair{0.3, prior.initial_theta()}, {0.7, away_from_start(prior)}}) {
    members.push_back({weight, std::make_shared<ExactPosterior>(prior, theta, data)});
    const auto [own_mean, own_covariance] = dense_posterior(prior, theta, data, queries);
    mean += weight * own_mean;
    square += weight * (own_covariance + own_mean * own_mean.transpose());
  }
  check_posterior(Mixture(members), queries, mean, square - mean * mean.transpose(), 1e-10);
}

// With every row an inducing point, the two differ only by the drawn scales, which the oracle takes over.
TEST_CASE("the approximate posterior is exact at its inducing points") {
  const Observations data = small_data(30, 18);
  const std::vector<Component> all = every_kernel(data.x).components();
  const Covariance prior({all[1], all[5]}, Pair(-1, -1));
  const auto basis = std::make_shared<Basis>(prior, prior.initial_theta(), std::vector{data.x, Matrix()});
  Vector statistics = empty_statistics(*basis);
  std::vector<Index> even;
  std::vector<Index> odd;
  for (Index i = 0; i < 30; ++i) (i % 2 == 0 ? even : odd).push_back(i);
  add_statistics(*basis, data.take(even), statistics);
  add_statistics(*basis, data.take(odd), statistics);
  const WeightBelief belief = fit_weights(*basis, statistics, nullptr, 1);

  const Covariance retuned({{{belief.couplings.col(0).reshaped(2, 2), {}}, all[1].kernel}, all[5]},
                           (belief.noise.array() - Covariance::kNoiseFloor).log() / 2);
  const Matrix queries = data.x.middleRows(15, 6);
  const auto [mean, covariance] = dense_posterior(retuned, retuned.initial_theta(), data, queries);
  check_posterior(ApproximatePosterior(basis, belief), queries, mean, covariance, 1e-6);
}

TEST_CASE("a probit site matches the moments found by quadrature") {
  Observations site{{}, Vector(1), Vector(1)};
  set_probit_sites(Vector::Zero(1), 0.4, Vector::Constant(1, 0.5), Vector::Constant(1, 2), site);
  const Eigen::ArrayXd f = Eigen::ArrayXd::LinSpaced(2001, -15, 15);
  const Eigen::ArrayXd mass = (-(f - 0.5).square() / 4).exp() * (-f - 0.4).unaryExpr(&normal_cdf);
  const double mean = (mass * f).sum() / mass.sum();
  const double variance = 1 / ((1 / 2.0) + (1 / site.noise[0]));
  CHECK(std::abs(variance - ((mass * (f - mean).square()).sum() / mass.sum())) < 1e-9);
  CHECK(std::abs((variance * ((0.5 / 2) + (site.y[0] / site.noise[0]))) - mean) < 1e-9);
}

TEST_CASE("risk difference bounds hold their share of draws") {
  const Matrix z = normal_matrix(20000, 2, 3);
  const Eigen::ArrayXd control = -1.7 + 0.3 * z.col(0).array();
  const Eigen::ArrayXd treated = -2.0 + 0.2 * z.col(0).array() + 0.25 * z.col(1).array();
  const Eigen::ArrayXd difference = treated.unaryExpr(&normal_cdf) - control.unaryExpr(&normal_cdf);
  const Pair bounds = risk_difference_bounds({-1.7, -2.0}, {0.09, 0.1025}, 0.0725, 1.96);
  const double inside = (difference > bounds[0] && difference < bounds[1]).cast<double>().mean();
  CHECK(inside > 0.94);
  CHECK(inside < 0.975);
}

}  // namespace causalgp::test
