#include <Eigen/LU>

#include "causalgp/lbfgs.hpp"
#include "causalgp/runtime.hpp"
#include "expect.hpp"
#include "fixtures.hpp"

namespace causalgp::test {

TEST_CASE("values equal the dense formulas") {
  Observations data = small_data(40, 25);
  data.noise.setOnes();
  const Covariance prior = every_kernel(data.x);
  const Vector theta = away_from_start(prior);
  const Matrix sigma = prior.assemble(theta, data);
  const Matrix precision = sigma.inverse();
  const Vector alpha = precision * data.y;
  const double evidence = (data.y.dot(alpha) + std::log(sigma.determinant()) + (40 * std::log(2 * M_PI))) / 2;
  CHECK(std::abs(Objective(prior, {data}, {1, 0, 0})(theta).value - evidence) < 1e-9);

  const Matrix joint = joint_covariance(prior, theta, data.x);
  const Matrix cross = joint(places(data, 40), places(data, 40, false));
  const Matrix unseen =
      joint(places(data, 40, false), places(data, 40, false)) - cross.transpose() * precision * cross;
  const double risk =
      (alpha.cwiseQuotient(precision.diagonal()).squaredNorm() + (data.y.dot(alpha) / 40 * unseen.trace())) /
      40;
  CHECK(std::abs(Objective(prior, {data}, {0, 1, 0})(theta).value - (20 * std::log(risk))) < 1e-9);
}

TEST_CASE("gradients equal central differences") {
  const std::vector<Observations> blocks{small_data(30, 18), small_data(12, 0)};
  const Covariance prior = every_kernel(blocks[0].x);
  for (const Criterion criterion : {Criterion{1, 0, 0}, Criterion{0, 1, 0}, Criterion{1, 0.25, 1}}) {
    Objective objective(prior, blocks, criterion);
    const auto value = [&](const Vector& theta) { return Vector::Constant(1, objective(theta).value); };
    for (const Vector& theta : {prior.initial_theta(), away_from_start(prior)}) {
      CHECK_CLOSE(objective(theta).gradient, central_differences(value, theta).transpose(), 1e-6);
    }
  }
}

TEST_CASE("gradients hold across tiles and threads") {
  const Observations data = small_data(170, 140);
  const Covariance prior = every_kernel(data.x);
  const Vector theta = away_from_start(prior);
  const Vector direction = normal_matrix(theta.size(), 1, 9);
  Objective objective(prior, {data}, {1, 1, 1});
  const auto gradient_on = [&](int threads) {
    const Execution execution(threads);
    return objective(theta).gradient;
  };
  const auto along = [&](const Vector& step) {
    return Vector::Constant(1, objective(theta + step[0] * direction).value);
  };
  CHECK_CLOSE(gradient_on(1).transpose() * direction, central_differences(along, Vector::Zero(1)), 1e-6);
  CHECK(gradient_on(1) == gradient_on(3));
}

TEST_CASE("information is built from the covariance derivatives") {
  const Observations data = small_data(25, 15);
  const Covariance prior = every_kernel(data.x);
  const Vector theta = away_from_start(prior);
  const Matrix precision = prior.assemble(theta, data).inverse();
  const Vector alpha = precision * data.y;
  const Matrix u =
      central_differences([&](const Vector& at) { return Vector(prior.assemble(at, data) * alpha); }, theta);
  CHECK_CLOSE(Objective(prior, {data}, {})(theta, true).information, u.transpose() * precision * u, 1e-6);
}

TEST_CASE("lbfgs reaches a stationary point with either metric") {
  const Observations data = small_data(40, 25);
  const Covariance prior({every_kernel(data.x).components()[0]}, Pair(-1, -1));
  Objective objective(prior, {data}, {});
  for (const bool precondition : {false, true}) {
    const Minimum minimum = minimize(objective, prior.initial_theta(), {200, 1e-9, precondition});
    CHECK(minimum.converged);
    CHECK(objective(minimum.theta).gradient.norm() < 1e-3);
  }
}

}  // namespace causalgp::test
