// Kernels made of features, against what they stand for.
#include <Eigen/QR>

#include "expect.hpp"
#include "fixtures.hpp"

namespace causalgp::test {

TEST_CASE("index curves expand the RBF kernel, and their slope is their derivative") {
  const Vector z = Vector::LinSpaced(9, -2, 2);
  const Matrix curves = index_curves(z, 1.5);
  const Matrix bends = curves.rightCols(kIndexCurves - 1);
  const Matrix apart = (z.replicate(1, 9).rowwise() - z.transpose()) / 1.5;
  CHECK_CLOSE(bends * bends.transpose(), Matrix((-apart.array().square() / 2).exp()), 1e-6);

  const Vector coefficients = normal_matrix(kIndexCurves, 1, 1);
  const auto sum = [&](const Vector& at) -> Vector { return index_curves(at, 1.5) * coefficients; };
  CHECK_CLOSE(index_slope(curves, 1.5, coefficients), central_differences(sum, z).diagonal(), 1e-7);
}

TEST_CASE("a bounded term stops at its bounds") {
  const auto kernel = make_kernel("bounded_terms", terms_settings({{{{0}}, 2, -0.5, 1}}));
  CHECK_CLOSE(kernel->embed(Vector(), Vector::LinSpaced(5, -1.5, 2.5)), Vector(Vector{{-1, -1, 1, 2, 2}}),
              1e-12);
}

TEST_CASE("wave pairs hold a smooth interaction of their own columns, and of no others") {
  const Matrix x = normal_matrix(200, 3, 1).array().tanh() * 1.6;
  const auto kernel = make_kernel("wave_pairs", wave_pairs_settings(x, {{0, 2}}, 1));
  const Matrix features = kernel->embed(kernel->initial_theta(), x);
  const auto share_left = [&](Index other) {
    const Vector surface = x.col(0).array().sin() * x.col(other).array().sin();
    return (surface - features * features.householderQr().solve(surface)).norm() / surface.norm();
  };
  CHECK(share_left(2) < 0.2);
  CHECK(share_left(1) > 0.8);
}

}  // namespace causalgp::test
