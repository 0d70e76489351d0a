// Dense linear algebra over the routine table. Symmetric and triangular matrices use their lower triangle.
#pragma once

#include <optional>

#include "causalgp/types.hpp"

namespace causalgp {

enum class Op : char { kPlain = 'N', kTransposed = 'T' };
enum class Side : char { kLeft = 'L', kRight = 'R' };

// One routine call on the calling thread.
namespace serial {

// c = alpha op(a) op(b) + beta c.
void multiply(double alpha, const MatrixView& a, Op op_a, const MatrixView& b, Op op_b, double beta,
              MatrixSpan c);

// lower(c) += alpha op(a) op(a)ᵀ.
void add_gram(double alpha, const MatrixView& a, Op op, MatrixSpan c);

// b = op(lower) b, or b op(lower).
void multiply_triangular(Side side, const MatrixView& lower, Op op, MatrixSpan b);

// b = op(lower)⁻¹ b, or b op(lower)⁻¹.
void solve_triangular(Side side, const MatrixView& lower, Op op, MatrixSpan b);

}  // namespace serial

// The rest spread their tiles over the threads.

// c = op(a) op(b).
void multiply_into(const MatrixView& a, Op op_a, const MatrixView& b, Op op_b, MatrixSpan c);
Matrix product(const MatrixView& a, const MatrixView& b);
Matrix inner_product(const MatrixView& a, const MatrixView& b);  // aᵀb

// lower(c) += alpha op(a) op(a)ᵀ.
void add_gram(double alpha, const MatrixView& a, Op op, MatrixSpan c);

// b = op(lower)⁻¹ b.
void solve_lower(const MatrixView& lower, Op op, MatrixSpan b);

// b = (lower lowerᵀ)⁻¹ b.
void solve_cholesky(const MatrixView& lower, MatrixSpan b);

// Copies the lower triangle over the upper.
void mirror_lower(MatrixSpan a);

// Overwrite lower(a) with its Cholesky factor, or with its inverse. They return log det a, or nothing if
// a is not positive definite, in which case a is spoiled.
std::optional<double> cholesky(MatrixSpan a);
std::optional<double> invert(MatrixSpan a);

// The Cholesky factor of a + jitter I, with zeros above the diagonal. The jitter is 0 if that works, and
// otherwise the first of 1e-10, 1e-9, ... times the mean diagonal that does.
Matrix jittered_cholesky(Matrix a, double* jitter = nullptr);

}  // namespace causalgp
