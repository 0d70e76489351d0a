// Small seeded problems, and the dense covariance that serves as their oracle.
#pragma once

#include "causalgp/covariance.hpp"
#include "kernels/features.hpp"
#include "kernels/index_curves.hpp"
#include "kernels/wave_pairs.hpp"
#include "random.hpp"

namespace causalgp::test {

inline Matrix normal_matrix(Index rows, Index columns, std::uint64_t seed) {
  Random random(seed);
  Matrix values(rows, columns);
  for (double& value : values.reshaped()) value = random.normal();
  return values;
}

inline Observations small_data(Index rows, Index controls) {
  const Matrix x = normal_matrix(rows, 3, 1);
  const Vector y = x.col(0).array().sin() + 0.3 * normal_matrix(rows, 1, 2).array();
  return {x, y, (0.2 * normal_matrix(rows, 1, 3)).array().exp(), controls};
}

// Every kernel, and every form of coupling.
inline Covariance every_kernel(const Matrix& x) {
  const Vector lengths = Vector::Constant(3, -0.7);
  const Term term{{0, Factor::Shape::kAbove, 0.2}, {1, Factor::Shape::kRise, -0.3}};
  const Matrix curves =
      index_curves_settings(Vector::LinSpaced(3, -0.2, 0.3), 1.5, 0.2 * normal_matrix(kIndexCurves, 2, 9));
  return {{{Coupling::free({0.8, 0.5}, 0.4), make_kernel("rbf", lengths)},
           {Coupling::free({0.3, 0.6}, -0.2), make_kernel("matern32", lengths)},
           {{PairMatrix{{0, 0}, {0, 1}}, Vector::Constant(1, -1)}, make_kernel("matern52", lengths)},
           {Coupling::free({0.5, 0.5}, 0.7), make_kernel("index", Vector::LinSpaced(4, -0.5, 1))},
           {{PairMatrix::Ones(), Vector::Zero(1)}, make_kernel("additive", additive_settings(x, 4, 0.5, 1))},
           {{PairMatrix::Ones(), {}}, make_kernel("terms", terms_settings({{}, {term, 0.5}}))},
           {{PairMatrix::Ones(), {}}, make_kernel("bounded_terms", terms_settings({{{{2}}, 0.4, -0.5, 1}}))},
           {Coupling::free({0.6, 0.4}, 0.3),
            make_kernel("wave_pairs", wave_pairs_settings(x, {{0, 2}, {1, 2}}, 0.5))},
           {{PairMatrix::Ones(), {}}, make_kernel("index_curves", curves)}},
          Pair(-1, -0.6)};
}

inline Vector away_from_start(const Covariance& prior) {
  return prior.initial_theta() + 0.3 * normal_matrix(prior.size(), 1, 4);
}

// The 2n x 2n covariance of (f₀ at every row, then f₁ at every row): Σ_q A_q ⊗ K_q.
inline Matrix joint_covariance(const Covariance& prior, const Vector& theta, const Matrix& x) {
  const Index n = x.rows();
  const Embedding embedding = prior.embed(theta, x);
  Matrix joint = Matrix::Zero(2 * n, 2 * n);
  for (std::size_t q = 0; q < embedding.size(); ++q) {
    Tile tile;
    prior.components()[q].kernel->evaluate(embedding[q], embedding[q], tile);
    for (Index a = 0; a < 2; ++a) {
      for (Index b = 0; b < 2; ++b)
        joint.block(a * n, b * n, n, n) += prior.coupling(theta, q)(a, b) * tile.value;
    }
  }
  return joint;
}

// Where each row's own outcome, or its other one, lies in a joint covariance over `stride` rows.
inline std::vector<Index> places(const Observations& data, Index stride, bool observed = true) {
  std::vector<Index> result(data.rows());
  for (Index i = 0; i < data.rows(); ++i) result[i] = i + ((i >= data.controls) == observed ? stride : 0);
  return result;
}

template <typename Function>
Matrix central_differences(const Function& function, const Vector& theta) {
  constexpr double kStep = 1e-5;
  Matrix columns(Vector(function(theta)).size(), theta.size());
  for (Index j = 0; j < theta.size(); ++j) {
    const Vector step = kStep * Vector::Unit(theta.size(), j);
    columns.col(j) = (function(theta + step) - function(theta - step)) / (2 * kStep);
  }
  return columns;
}

struct Cohort {
  Matrix x;
  Vector treatment;
  Vector y;
  Vector effect;
};

// Confounded, with a threshold in the effect.
inline Cohort simulated_cohort(Index rows) {
  const Matrix x = normal_matrix(rows, 3, 5);
  const Vector treatment = ((0.5 * x.col(0) + normal_matrix(rows, 1, 6)).array() > 0.2).cast<double>();
  const Vector effect = 1 + 2 * (x.col(1).array() > 0.3).cast<double>();
  return {x, treatment, 2 * x.col(0) + treatment.cwiseProduct(effect) + 0.3 * normal_matrix(rows, 1, 7),
          effect};
}

}  // namespace causalgp::test
