// A product of a few one-column factors: a line, a threshold, a hinge or an interaction of them.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "causalgp/types.hpp"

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
};

constexpr std::size_t kMaxFactors = 3;

// Factors in ascending order. The empty product is the constant 1.
using Term = std::vector<Factor>;

inline Term with_factor(Term term, const Factor& factor) {
  term.insert(std::upper_bound(term.begin(), term.end(), factor), factor);
  return term;
}

inline void write_term(const Term& term, const MatrixView& x, VectorSpan values) {
  values.setOnes();
  for (const Factor& factor : term) {
    const auto shifted = x.col(factor.column).array() - factor.knot;
    const auto climbed = (0.5 + shifted * (1 / (factor.width + 1e-200))).max(0.0).min(1.0);
    switch (factor.shape) {
      case Factor::Shape::kLine:
        values.array() *= shifted;
        break;
      case Factor::Shape::kAbove:
        values.array() *= climbed;
        break;
      case Factor::Shape::kBelow:
        values.array() *= 1 - climbed;
        break;
      case Factor::Shape::kRise:
        values.array() *= shifted.max(0.0);
        break;
      case Factor::Shape::kFall:
        values.array() *= (-shifted).max(0.0);
        break;
    }
  }
}

inline Vector term_values(const Term& term, const MatrixView& x) {
  Vector values(x.rows());
  write_term(term, x, values);
  return values;
}

}  // namespace causalgp
