#include "expect.hpp"
#include "fixtures.hpp"

namespace causalgp::test {

TEST_CASE("radial kernels equal their formulas") {
  const Matrix x = 2 * normal_matrix(21, 3, 1);
  const Vector theta = Vector::LinSpaced(3, -1, 0.5);
  for (const std::string name : {"rbf", "matern32", "matern52", "index"}) {
    const Vector own = name == "index" ? Vector::LinSpaced(4, -0.5, 1) : theta;
    const auto kernel = make_kernel(name, own);
    Tile tile;
    kernel->evaluate(kernel->embed(own, x), kernel->embed(own, x), tile);
    const Matrix expected = Matrix::NullaryExpr(21, 21, [&](Index i, Index j) {
      const Vector apart = x.row(i) - x.row(j);
      const double r = name == "index" ? std::exp(own[0]) * own.tail(3).normalized().dot(apart)
                                       : (apart.array() * theta.array().exp()).matrix().norm();
      const double s = std::sqrt(name == "matern32" ? 3 : 5) * r;
      if (name == "matern32") return (1 + s) * std::exp(-s);
      return name == "matern52" ? (1 + s + (s * s / 3)) * std::exp(-s) : std::exp(-r * r / 2);
    });
    CHECK_CLOSE(tile.value, expected, 1e-12);
  }
}

// With the arms as the partition, the Tracy–Singh product's block (a, b) is A ⊗ K(X_a, X_b).
TEST_CASE("assembly is the observed part of the tracy singh product") {
  const Observations data = small_data(150, 135);
  const Covariance prior = every_kernel(data.x);
  const Vector theta = away_from_start(prior);
  const Embedding embedding = prior.embed(theta, data.x);
  const auto place = [&](Index row, int task) {
    const int arm = row < data.controls ? 0 : 1;
    return (2 * data.start(arm)) + (task * data.count(arm)) + row - data.start(arm);
  };
  Matrix product = Matrix::Zero(300, 300);
  for (std::size_t q = 0; q < embedding.size(); ++q) {
    Tile tile;
    prior.components()[q].kernel->evaluate(embedding[q], embedding[q], tile);
    const PairMatrix coupling = prior.coupling(theta, q);
    for (Index i = 0; i < 150; ++i) {
      for (Index j = 0; j < 150; ++j) {
        for (int k = 0; k < 4; ++k)
          product(place(i, k / 2), place(j, k % 2)) += coupling(k / 2, k % 2) * tile.value(i, j);
      }
    }
  }
  std::vector<Index> observed;
  for (Index i = 0; i < 150; ++i) {
    const int arm = i < data.controls ? 0 : 1;
    observed.push_back(place(i, arm));
    product(observed[i], observed[i]) += prior.noise(theta)[arm] * data.noise[i];
  }
  CHECK_CLOSE(prior.assemble(theta, data), product(observed, observed), 1e-12);
}

TEST_CASE("malformed priors are refused") {
  const Observations data = small_data(10, 5);
  const Covariance prior = every_kernel(data.x);
  CHECK_REFUSES(prior.assemble(Vector::Zero(3), data), "theta has 3 entries");
  CHECK_REFUSES(prior.check(prior.initial_theta(), 2), "needs 3 columns");
  CHECK_REFUSES(make_kernel("cubic", Matrix()), "no kernel named 'cubic'");
}

}  // namespace causalgp::test
