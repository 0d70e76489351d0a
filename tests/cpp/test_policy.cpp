#include <numeric>
#include <random>

#include "causalgp/policy.hpp"
#include "causalgp/runtime.hpp"
#include "expect.hpp"

namespace causalgp::test {
namespace {

// Column 0 has 70 values, so its thresholds are thinned. Column 1 has 9 and gaps, and column 2 is a category.
Matrix mixed_covariates(Index rows, std::mt19937& random) {
  Matrix x(rows, 3);
  for (Index i = 0; i < rows; ++i) {
    x.row(i) << static_cast<double>(i % 70), i % 5 == 0 ? NAN : static_cast<double>(random() % 9),
        static_cast<double>(random() % 10);
  }
  return x;
}

double earned_by(const policy::Tree& tree, const Matrix& rewards, const Matrix& x) {
  const std::vector<Index> leaves = policy::leaves(tree, x);
  double sum = 0;
  for (Index i = 0; i < x.rows(); ++i) sum += rewards(i, tree[leaves[i]].action);
  return sum;
}

// Over every threshold of whole numbers below 9, with gaps on either side.
double most_earned(const Matrix& rewards, const Matrix& x, const std::vector<Index>& rows, int depth,
                   std::size_t min_rows) {
  double best = rewards(rows, Eigen::indexing::all).colwise().sum().maxCoeff();
  for (Index question = 0; depth > 0 && question < 18 * x.cols(); ++question) {
    const Index threshold = (question % 18) / 2;
    std::array<std::vector<Index>, 2> sides;
    for (const Index i : rows) {
      const double value = x(i, question / 18);
      sides[(std::isnan(value) ? question % 2 == 0 : value > static_cast<double>(threshold)) ? 1 : 0]
          .push_back(i);
    }
    if (std::min(sides[0].size(), sides[1].size()) < min_rows) continue;
    best = std::max(best, most_earned(rewards, x, sides[0], depth - 1, min_rows) +
                              most_earned(rewards, x, sides[1], depth - 1, min_rows));
  }
  return best;
}

Matrix random_rewards(Index rows, Index actions, std::mt19937& random) {
  return Matrix::NullaryExpr(rows, actions, [&] { return static_cast<double>(random() % 1000) / 7; });
}

}  // namespace

TEST_CASE("a policy tree earns as much as the best of all trees") {
  const int depth = GENERATE(0, 1, 2, 3);
  const Index actions = GENERATE(2, 3, 4);
  std::mt19937 random(depth + actions);
  Matrix x = mixed_covariates(40, random).leftCols(2);
  x.col(0) = (x.col(0) / 5).array().floor();
  const Matrix rewards = random_rewards(40, actions, random);
  std::vector<Index> rows(40);
  std::iota(rows.begin(), rows.end(), 0);
  CHECK(earned_by(policy::search(rewards, x, {depth, 3, {}}), rewards, x) ==
        Approx(most_earned(rewards, x, rows, depth, 3)));
}

TEST_CASE("a deeper policy tree earns more, and the same on any number of threads") {
  std::mt19937 random(1);
  const Matrix x = mixed_covariates(280, random);
  const Matrix rewards = random_rewards(280, 3, random);
  const auto earned = [&](int depth, int threads) {
    const Execution execution(threads);
    return earned_by(policy::search(rewards, x, {depth, 5, {false, false, true}}), rewards, x);
  };
  const double deepest = earned(3, 1);
  CHECK(deepest == earned(3, 3));
  CHECK(deepest > earned(2, 3));
}

TEST_CASE("a policy tree refuses bad input by cause") {
  const Matrix good = Matrix::Identity(4, 2);
  CHECK_REFUSES(policy::search(good, good.topRows(3)), "covariates 3");
  CHECK_REFUSES(policy::search(good / 0.0, good), "missing or infinite");
  CHECK_REFUSES(policy::search(good, good / 0.0), "infinite value");
  CHECK_REFUSES(policy::search(good, good / 2, {1, 1, {true, true}}), "is a category");
  policy::Tree tree = policy::search(good, good, {1, 1, {}});
  CHECK_REFUSES(policy::leaves(tree, Matrix(4, 0)), "asks about column");
  tree[0].no = 0;
  CHECK_REFUSES(policy::leaves(tree, good), "damaged");
}

}  // namespace causalgp::test
