#include "data/units.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "data/input.hpp"
#include "indices.hpp"

namespace causalgp {
namespace {

// Calls visit(rows, start) on copies small enough to stay in cache, whatever the strides of x.
template <typename Visit>
void for_each_slab(const Table& x, const Visit& visit) {
  constexpr Index kSlabRows = 256;
  Matrix slab;
  for (Index start = 0; start < x.rows(); start += kSlabRows) {
    slab = x.middleRows(start, std::min(kSlabRows, x.rows() - start));
    visit(slab, start);
  }
}

}  // namespace

Units Units::learn(const Table& x, const Vector& guide) {
  const auto n = static_cast<double>(x.rows());
  const Index d = x.cols();
  Vector least = Vector::Constant(d, HUGE_VAL);
  Vector most = -least;
  for_each_slab(x, [&](const Matrix& slab, Index /*start*/) {
    least = least.cwiseMin(slab.colwise().minCoeff().transpose());
    most = most.cwiseMax(slab.colwise().maxCoeff().transpose());
  });

  // Moments of each column's position in its range, which cannot overflow.
  const Vector range = (most.array() > least.array()).select(most - least, 1);
  const Vector centred_guide = guide.array() - guide.mean();
  Matrix sums = Matrix::Zero(d, 4);
  Vector position;
  for_each_slab(x, [&](const Matrix& slab, Index start) {
    for (Index c = 0; c < d; ++c) {
      position = (slab.col(c).array() - least[c]) / range[c];
      sums.row(c) += Eigen::RowVector4d(position.sum(), position.squaredNorm(),
                                        position.dot(centred_guide.segment(start, slab.rows())),
                                        (position.array() * (1 - position.array())).sum());
    }
  });
  const Vector mean = sums.col(0) / n;
  const Vector sd = (sums.col(1).array() / n - mean.array().square()).max(0.0).sqrt();

  // Rounded, so that the order of the rows cannot break a tie.
  constexpr double kGrain = 1e-7;
  const Vector relation = (sums.col(2).array() / (n * kGrain * sd.array() + 1e-300)).round();
  Units units{leading(relation.cwiseAbs(), d), Vector(d), Vector(d), Vector(d), Vector(d)};
  for (Index c = 0; c < d; ++c) {
    const Index own = units.order[c];
    // A rare category's SD is tiny, and would make its few rows look remote: half its range is used instead.
    double scale = range[own] * (sums(own, 3) == 0 ? 0.5 : sd[own]);
    if (most[own] == least[own]) scale = least[own] == 0 ? 1 : std::abs(least[own]);
    units.centre[c] = least[own] + (range[own] * mean[own]);
    units.scale[c] = relation[own] < 0 ? -scale : scale;
    const Pair ends = (Pair(least[own], most[own]).array() - units.centre[c]) / units.scale[c];
    units.lowest[c] = ends.minCoeff();
    units.highest[c] = ends.maxCoeff();
  }
  return units;
}

void Units::check(const Table& x) const {
  if (x.cols() != centre.size()) {
    throw InputError("x has " + std::to_string(x.cols()) + " columns; the model was fitted on " +
                     std::to_string(centre.size()));
  }
  require_finite(x);
}

Matrix Units::standardised(const Table& x, Index spare) const {
  constexpr double kFarthest = 1e6;  // Keeps the cubes and distances of a wild value finite.
  Matrix z(x.rows(), columns() + spare);
  z.col(0).setZero();
  for (Index c = 0; c < x.cols(); ++c)
    z.col(c) = ((x.col(order[c]).array() - centre[c]) / scale[c]).max(-kFarthest).min(kFarthest);
  return z;
}

Vector Units::remote(const MatrixView& z) const {
  constexpr double kMargin = 0.5;  // In standard deviations.
  Vector flags = Vector::Zero(z.rows());
  for (Index c = 0; c < centre.size(); ++c)
    flags =
        (z.col(c).array() < lowest[c] - kMargin || z.col(c).array() > highest[c] + kMargin).select(1, flags);
  return flags;
}

}  // namespace causalgp
