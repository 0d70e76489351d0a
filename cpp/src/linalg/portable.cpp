// The routine table in Eigen, for lower triangles, which are all that the core uses.

// A private namespace stops the linker from mixing these product kernels with those of a program that
// compiles Eigen for other vector instructions.
#define Eigen causalgp_eigen
#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "causalgp/runtime.hpp"

namespace causalgp {
namespace {

using Stride = Eigen::OuterStride<>;
using In = Eigen::Map<const Eigen::MatrixXd, 0, Stride>;
using Out = Eigen::Map<Eigen::MatrixXd, 0, Stride>;

// Calls `use` with the rows x columns matrix op(a).
template <typename Use>
void with_operand(const char* trans, const double* a, int rows, int columns, int stride, const Use& use) {
  if (*trans == 'N') {
    use(In(a, rows, columns, Stride(stride)));
  } else {
    use(In(a, columns, rows, Stride(stride)).transpose());
  }
}

// Calls `use` with the triangular view op(a).
template <typename Use>
void with_triangle(const char* trans, const double* a, int size, int stride, const Use& use) {
  const In lower(a, size, size, Stride(stride));
  if (*trans == 'N') {
    use(lower.triangularView<Eigen::Lower>());
  } else {
    use(lower.transpose().triangularView<Eigen::Upper>());
  }
}

template <typename Target>
void rescale(Target&& target, double beta) {
  if (beta == 0) {
    target.setZero();
  } else if (beta != 1) {
    target *= beta;
  }
}

void gemm(const char* trans_a, const char* trans_b, const int* m, const int* n, const int* k,
          const double* alpha, const double* a, const int* lda, const double* b, const int* ldb,
          const double* beta, double* c, const int* ldc) {
  Out result(c, *m, *n, Stride(*ldc));
  rescale(result, *beta);
  with_operand(trans_a, a, *m, *k, *lda, [&](const auto& left) {
    with_operand(trans_b, b, *k, *n, *ldb,
                 [&](const auto& right) { result.noalias() += *alpha * left * right; });
  });
}

void syrk(const char* /*uplo*/, const char* trans, const int* n, const int* k, const double* alpha,
          const double* a, const int* lda, const double* beta, double* c, const int* ldc) {
  Out result(c, *n, *n, Stride(*ldc));
  rescale(result.triangularView<Eigen::Lower>(), *beta);
  with_operand(trans, a, *n, *k, *lda, [&](const auto& factor) {
    result.selfadjointView<Eigen::Lower>().rankUpdate(factor, *alpha);
  });
}

void trmm(const char* side, const char* /*uplo*/, const char* trans, const char* /*diag*/, const int* m,
          const int* n, const double* alpha, const double* a, const int* lda, double* b, const int* ldb) {
  Out result(b, *m, *n, Stride(*ldb));
  const Eigen::MatrixXd scaled = *alpha * result;
  with_triangle(trans, a, *side == 'L' ? *m : *n, *lda, [&](const auto& triangle) {
    if (*side == 'L') {
      result.noalias() = triangle * scaled;
    } else {
      result.noalias() = scaled * triangle;
    }
  });
}

void trsm(const char* side, const char* /*uplo*/, const char* trans, const char* /*diag*/, const int* m,
          const int* n, const double* alpha, const double* a, const int* lda, double* b, const int* ldb) {
  Out result(b, *m, *n, Stride(*ldb));
  rescale(result, *alpha);
  with_triangle(trans, a, *side == 'L' ? *m : *n, *lda, [&](const auto& triangle) {
    if (*side == 'L') {
      triangle.solveInPlace(result);
    } else {
      triangle.template solveInPlace<Eigen::OnTheRight>(result);
    }
  });
}

void potrf(const char* /*uplo*/, const int* n, double* a, const int* lda, int* info) {
  Out matrix(a, *n, *n, Stride(*lda));
  *info = Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(matrix).info() == Eigen::Success ? 0 : 1;
}

}  // namespace

Lapack portable_lapack() { return {gemm, syrk, trmm, trsm, potrf, {}}; }

}  // namespace causalgp
