// A product of a few one-column factors: a line, a threshold, a hinge or an interaction of them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <vector>

#include "causalgp/types.hpp"
#include "kernels/vector_loops.hpp"

namespace causalgp {

struct Factor {
  enum class Shape { kLine, kAbove, kBelow, kRise, kFall };  // x, x > k, x ≤ k, (x − k)₊, (k − x)₊

  Index column = 0;
  Shape shape = Shape::kLine;
  double knot = 0;
  double width = 0;  // A step climbs evenly over this distance, centred on the knot.

  bool is_step() const { return shape == Shape::kAbove || shape == Shape::kBelow; }
  auto key() const { return std::tie(column, shape, knot, width); }
  bool operator<(const Factor& other) const { return key() < other.key(); }
  bool operator==(const Factor& other) const { return key() == other.key(); }

  // The same knot, facing the other way.
  Factor complement() const {
    constexpr std::array kOpposite{Shape::kLine, Shape::kBelow, Shape::kAbove, Shape::kFall, Shape::kRise};
    return {column, kOpposite[static_cast<std::size_t>(shape)], knot, width};
  }

  ClampedLine line() const {
    const double sign = shape == Shape::kBelow || shape == Shape::kFall ? -1 : 1;
    if (is_step()) return {knot, 0.5, sign / (width + 1e-200), 0, 1};
    return {knot, 0, sign, shape == Shape::kLine ? -HUGE_VAL : 0, HUGE_VAL};
  }
};

constexpr std::size_t kMaxFactors = 3;

// Factors in ascending order. The empty product is the constant 1.
using Term = std::vector<Factor>;

inline Term with_factor(Term term, const Factor& factor) {
  term.insert(std::upper_bound(term.begin(), term.end(), factor), factor);
  return term;
}

inline void multiply_by_term(const Term& term, const MatrixView& x, VectorSpan values) {
  for (const Factor& factor : term)
    multiply_by_clamped_line(factor.line(), x.col(factor.column).data(), x.rows(), values.data());
}

inline Vector term_values(const Term& term, const MatrixView& x) {
  Vector values = Vector::Ones(x.rows());
  multiply_by_term(term, x, values);
  return values;
}

}  // namespace causalgp
