#include "expect.hpp"
#include "fixtures.hpp"
#include "linalg/dense.hpp"
#include "normal.hpp"

namespace causalgp::test {

TEST_CASE("factors and inverses undo the matrix across block edges") {
  for (const Index n : {1, 47, 48, 49, 150}) {
    const Matrix root = normal_matrix(n, n + 5, n);
    const Matrix a = root.lazyProduct(root.transpose());
    const Matrix factor = jittered_cholesky(a);
    CHECK_CLOSE(factor.lazyProduct(factor.transpose()), a, 1e-12);
    Matrix inverse = a;
    const double log_det = invert(inverse).value_or(0);
    mirror_lower(inverse);
    CHECK_CLOSE(inverse.lazyProduct(a), Matrix::Identity(n, n), 1e-9);
    CHECK(std::abs(log_det - (2 * factor.diagonal().array().log().sum())) < 1e-9);
  }
}

TEST_CASE("a singular matrix gets jitter and an indefinite one has no inverse") {
  double jitter = 0;
  const Matrix factor = jittered_cholesky(Matrix::Ones(60, 60), &jitter);
  CHECK(jitter > 0);
  CHECK(jitter < 1e-8);
  CHECK_CLOSE(factor.lazyProduct(factor.transpose()), Matrix::Ones(60, 60), 1e-8);
  Matrix indefinite = Matrix::Identity(100, 100);
  indefinite(70, 70) = -1;
  CHECK(!invert(indefinite));
}

TEST_CASE("normal quantiles match tables") {
  CHECK(std::abs(normal_quantile(0.975) - 1.959963984540054) < 1e-12);
  CHECK(std::abs(normal_quantile(1e-10) + 6.361340902404056) < 1e-10);
  CHECK(std::abs(normal_quantile(0.5)) < 1e-12);
}

}  // namespace causalgp::test
