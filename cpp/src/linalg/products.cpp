#include <algorithm>

#include "linalg/dense.hpp"
#include "linalg/routines.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

// A size as the routines take it. They reject a stride of 0 even for an empty matrix.
struct Int {
  explicit Int(Index size) : value(static_cast<int>(size)) {}
  static Int stride(const MatrixView& a) { return Int(std::max<Index>({1, a.rows(), a.outerStride()})); }
  operator const int*() const { return &value; }
  int value;
};

template <typename Flag>
const char* letter(const Flag& flag) {
  return reinterpret_cast<const char*>(&flag);
}

Op flipped(Op op) { return op == Op::kPlain ? Op::kTransposed : Op::kPlain; }

// What holds the given rows of op(a).
MatrixView rows_of(const MatrixView& a, Op op, Index start, Index size) {
  return op == Op::kPlain ? a.block(start, 0, size, a.cols()) : a.block(0, start, a.rows(), size);
}

void apply_triangular(Lapack::Triangular routine, Side side, const MatrixView& lower, Op op, MatrixSpan& b) {
  const double one = 1;
  if (b.size() == 0) return;
  routine(letter(side), "L", letter(op), "N", Int(b.rows()), Int(b.cols()), &one, lower.data(),
          Int::stride(lower), b.data(), Int::stride(b));
}

// Wide enough to repay packing the other operand, with at least 8 strips to share where the size allows.
Index strip_width(Index size) { return std::clamp<Index>((size + 63) / 64 * 8, 64, 384); }

}  // namespace

namespace serial {

void multiply(double alpha, const MatrixView& a, Op op_a, const MatrixView& b, Op op_b, double beta,
              MatrixSpan c) {
  if (c.size() == 0) return;
  routines().gemm(letter(op_a), letter(op_b), Int(c.rows()), Int(c.cols()),
                  Int(op_a == Op::kPlain ? a.cols() : a.rows()), &alpha, a.data(), Int::stride(a), b.data(),
                  Int::stride(b), &beta, c.data(), Int::stride(c));
}

void add_gram(double alpha, const MatrixView& a, Op op, MatrixSpan c) {
  const double one = 1;
  if (a.size() == 0) return;
  routines().syrk("L", letter(op), Int(c.rows()), Int(op == Op::kPlain ? a.cols() : a.rows()), &alpha,
                  a.data(), Int::stride(a), &one, c.data(), Int::stride(c));
}

void multiply_triangular(Side side, const MatrixView& lower, Op op, MatrixSpan b) {
  apply_triangular(routines().trmm, side, lower, op, b);
}

void solve_triangular(Side side, const MatrixView& lower, Op op, MatrixSpan b) {
  apply_triangular(routines().trsm, side, lower, op, b);
}

}  // namespace serial

void multiply_into(const MatrixView& a, Op op_a, const MatrixView& b, Op op_b, MatrixSpan c) {
  parallel_chunks(c.rows(), strip_width(c.rows()), [&](Index start, Index size) {
    serial::multiply(1, rows_of(a, op_a, start, size), op_a, b, op_b, 0, c.middleRows(start, size));
  });
}

Matrix product(const MatrixView& a, const MatrixView& b) {
  Matrix c(a.rows(), b.cols());
  multiply_into(a, Op::kPlain, b, Op::kPlain, c);
  return c;
}

Matrix inner_product(const MatrixView& a, const MatrixView& b) {
  Matrix c(a.cols(), b.cols());
  multiply_into(a, Op::kTransposed, b, Op::kPlain, c);
  return c;
}

void add_gram(double alpha, const MatrixView& a, Op op, MatrixSpan c) {
  parallel_chunks(c.rows(), strip_width(c.rows()), [&](Index start, Index size) {
    const MatrixView strip = rows_of(a, op, start, size);
    const Index below = c.rows() - start - size;
    serial::add_gram(alpha, strip, op, c.block(start, start, size, size));
    serial::multiply(alpha, rows_of(a, op, start + size, below), op, strip, flipped(op), 1,
                     c.block(start + size, start, below, size));
  });
}

void solve_lower(const MatrixView& lower, Op op, MatrixSpan b) {
  parallel_chunks(b.cols(), strip_width(b.cols()), [&](Index start, Index size) {
    serial::solve_triangular(Side::kLeft, lower, op, b.middleCols(start, size));
  });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a span is a writable view, passed by value.
void solve_cholesky(const MatrixView& lower, MatrixSpan b) {
  solve_lower(lower, Op::kPlain, b);
  solve_lower(lower, Op::kTransposed, b);
}

void mirror_lower(MatrixSpan a) {
  constexpr Index kSide = 64;
  parallel_chunks(a.cols(), kSide, [&](Index start, Index size) {
    for (Index row = 0; row < start; row += kSide) {
      a.block(row, start, kSide, size) = a.block(start, row, size, kSide).transpose();
    }
    for (Index j = start + 1; j < start + size; ++j) {
      for (Index i = start; i < j; ++i) a(i, j) = a(j, i);
    }
  });
}

}  // namespace causalgp
