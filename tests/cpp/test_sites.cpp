// Likelihoods, and the loop that refines their sites, against differences and quadrature.
#include <Eigen/LU>
#include <string>

#include "expect.hpp"
#include "fixtures.hpp"
#include "likelihood/likelihood.hpp"
#include "likelihood/site_loop.hpp"
#include "weights/evidence.hpp"

namespace causalgp::test {
namespace {

std::shared_ptr<const Likelihood> likelihood_for_sites(const std::string& name) {
  const LikelihoodKind& kind = likelihood_named(name);
  if (name == "probit") return kind.make(Vector::Zero(1));
  const Vector alternating = Eigen::Vector4d(0, 1, 0, 1);
  const Vector y = name == "logistic" ? alternating : Vector(Eigen::Vector4d(1, 2, 4, 9));
  const Vector ones = Vector::Ones(4);
  return kind.make(kind.learn({y, name == "hazard" ? ones : Vector(), {}, ones, alternating, 2}));
}

// One arm's level and slope, each with a standard normal prior times kSd.
struct LineProblem {
  static constexpr double kSd = 3;

  std::shared_ptr<const Likelihood> likelihood;
  Data data;

  double log_posterior(const Pair& weights) const {
    double total = -weights.squaredNorm() / (2 * kSd * kSd);
    for (Index i = 0; i < data.rows(); ++i)
      total += likelihood->site(data.y(i, 0), 1, weights[0] + (weights[1] * data.x(i, 0))).log_density;
    return total;
  }

  Gaussian by_quadrature(const Gaussian& near) const {
    const Vector grid = Vector::LinSpaced(31, -6, 6);
    const Pair sds = near.covariance.diagonal().cwiseSqrt();
    const double peak = log_posterior(near.mean);
    Eigen::Matrix3d sums = Eigen::Matrix3d::Zero();
    for (const double a : grid) {
      for (const double b : grid) {
        const Eigen::Vector3d point(near.mean[0] + (a * sds[0]), near.mean[1] + (b * sds[1]), 1);
        sums += std::exp(log_posterior(point.head(2)) - peak) * point * point.transpose();
      }
    }
    sums /= sums(2, 2);
    const Vector mean = sums.col(2).head(2);
    return {mean, sums.topLeftCorner(2, 2) - mean * mean.transpose()};
  }

  // Returns the number of steps that were halved.
  int run(SiteLoop& loop, Gaussian& posterior) const {
    const Basis basis({{make_kernel("terms", terms_settings({{}, {{{0}}}}))}});
    const std::vector<Channel> channels{{0, Vector::Ones(1)}, {1, Vector::Ones(1)}};
    const Variances variances{Vector::Ones(1)};
    int halvings = 0;
    for (; loop.is_running(); ++halvings) {
      const Position at{loop.position(), Matrix(0, 1)};
      Statistics statistics(2, 1, 0);
      statistics.add(basis, *likelihood, data, at);
      loop.advance(statistics.log_density(), [&]() -> SiteLoop::Proposal {
        --halvings;
        const Evidence evidence(statistics, channels);
        const NormalEquations equations = evidence.equations(variances);
        posterior.covariance = (equations.precision + Matrix::Identity(2, 2) / (kSd * kSd)).inverse();
        posterior.mean = posterior.covariance * equations.score;
        const Pair step = evidence.step(at, evidence.position(posterior.mean, variances), variances);
        return {posterior.mean, step[0], step[1], Vector::Ones(1), SiteLoop::End::kIfShort};
      });
    }
    return halvings;
  }
};

}  // namespace

TEST_CASE("a site has the slope and the expected curvature of its log density") {
  const std::string name = GENERATE("gaussian", "logistic", "probit", "count", "nonnegative", "hazard");
  const double latent = GENERATE(-4.0, -0.3, 2.0);
  CAPTURE(name, latent);
  const auto likelihood = likelihood_for_sites(name);
  const double exposure = &likelihood->link() == &kLogLink ? 0.7 : 1;
  const double mean = exposure * likelihood->link().mean(latent);

  // Every log density is linear in y but for a constant, so two outcomes with this mean give any expectation.
  Pair expected = Pair::Zero();
  for (const double y : {0.0, 1.0}) {
    const auto density_and_slope = [&](const Vector& at) -> Vector {
      const Site site = likelihood->site(y, exposure, at[0]);
      return Pair(site.log_density, site.slope);
    };
    const Matrix slopes = central_differences(density_and_slope, Vector::Constant(1, latent));
    CHECK(likelihood->site(y, exposure, latent).slope == Approx(slopes(0, 0)).margin(1e-7));
    expected += (y == 1 ? mean : 1 - mean) * slopes;
  }
  CHECK(expected[0] == Approx(0).margin(1e-7));
  CHECK(likelihood->site(1, exposure, latent).precision == Approx(-expected[1]).margin(1e-7));
}

TEST_CASE("sites stay finite at any latent value") {
  const auto likelihood =
      likelihood_for_sites(GENERATE("logistic", "probit", "count", "nonnegative", "hazard"));
  for (const double latent : {-1e6, -40.0, 40.0, 1e6}) {
    for (const double y : {0.0, 1.0}) {
      const Site site = likelihood->site(y, 1, latent);
      CHECK(std::isfinite(site.log_density + site.slope + site.precision));
      CHECK(site.precision >= 0);
    }
  }
}

TEST_CASE("the sites settle on the posterior of quadrature, even from a start that overshoots") {
  const std::string name = GENERATE("logistic", "count", "hazard");
  const double start = GENERATE(0.0, -7.0);
  CAPTURE(name, start);
  const Matrix x = normal_matrix(150, 1, 1);
  const Vector y = ((0.5 * x + normal_matrix(150, 1, 2)).array() > 0.8).cast<double>();
  const LineProblem problem{likelihood_for_sites(name), Data::plain(x, y, {150})};
  SiteLoop loop(Pair(start, 0));
  Gaussian found;
  const int halvings = problem.run(loop, found);
  REQUIRE(loop.converged());
  if (start < 0) CHECK(halvings > 0);

  const Gaussian expected = problem.by_quadrature(found);
  const Vector sds = expected.covariance.diagonal().cwiseSqrt();
  CHECK_CLOSE((found.mean - expected.mean).cwiseQuotient(sds), Pair::Zero(), 0.25);
  CHECK_CLOSE(found.covariance.diagonal().cwiseSqrt().cwiseQuotient(sds), Pair::Ones(), 0.1);
}

TEST_CASE("a loop whose steps never gain stops without claiming to have converged") {
  SiteLoop loop(Vector::Zero(1));
  for (double density = 0; loop.is_running(); density -= 1) {
    loop.advance(Vector::Constant(1, density), [] {
      return SiteLoop::Proposal{Vector::Ones(1), 5, 10, Vector::Ones(1), SiteLoop::End::kIfShort};
    });
  }
  CHECK_FALSE(loop.converged());
}

TEST_CASE("with nothing but levels, both routes give each arm's risk the beta posterior's spread") {
  Options options;
  options.inference = GENERATE(Inference::kExact, Inference::kApproximate);
  options.kernel = "additive";
  const auto rows = Eigen::ArrayXd::LinSpaced(160, 0, 159);
  const Vector treatment = (rows >= 100).cast<double>();
  const Vector y = (rows < 15 || rows >= 130).cast<double>();
  const Matrix x = Matrix::Ones(160, 1);
  const Moments arms = Model::fit(x, treatment, y, options).outcome_sums(x.topRows(1), Vector::Ones(1));
  const Eigen::Array2d risks(0.15, 0.5);
  const Eigen::Array2d sds = (risks * (1 - risks) / Eigen::Array2d(101, 61)).sqrt();
  CHECK_CLOSE(Vector((arms.mean.array() - risks) / sds), Pair::Zero(), 0.25);
  CHECK_CLOSE(Vector(arms.covariance.diagonal().array().sqrt() / sds), Pair::Ones(), 0.1);
}

}  // namespace causalgp::test
