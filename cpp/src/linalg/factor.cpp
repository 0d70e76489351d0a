// Cholesky factors and inverses by block elimination.
//
// The inverse is the symmetric sweep: eliminating a block from all the others, before it as well as after,
// leaves minus the inverse. It takes the n³ flops of potrf + potri, but all in equal rank-b updates, which
// run at the rate of a matrix product and divide evenly among threads.
#include <algorithm>
#include <cmath>

#include "linalg/dense.hpp"
#include "linalg/routines.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

class Elimination {
 public:
  Elimination(const MatrixSpan& a, bool inverse)
      : a_(a),
        inverse_(inverse),
        width_(std::clamp<Index>((a.rows() + 95) / 96 * 8, 48, 256)),
        blocks_((a.rows() + width_ - 1) / width_),
        panel_(a.rows(), width_) {}

  std::optional<double> run() {
    if (blocks_ > 0) factor_pivot(0);
    for (Index k = 0; k < blocks_ && positive_; ++k) {
      const Index first = inverse_ ? 0 : k + 1;
      parallel_for(blocks_ - first, [&](Index i) { whiten(first + i, k); });
      // The next pivot goes first, so that factoring it overlaps the other updates.
      parallel_for(blocks_ - first + 1, [&](Index task) {
        const Index j = task == 0 ? k + 1 : first + task - 1;
        if (j == k || j == blocks_ || (task > 0 && j == k + 1)) return;
        update(j, k);
        if (task == 0) factor_pivot(j);
      });
    }
    if (!positive_) return std::nullopt;
    if (inverse_) {
      parallel_for(blocks_, [&](Index j) {
        for (Index c = start(j); c < start(j + 1); ++c) a_.col(c).tail(a_.rows() - c) *= -1;
      });
    }
    return log_det_;
  }

 private:
  Index start(Index block) const { return std::min(block * width_, a_.rows()); }
  Index size(Index block) const { return start(block + 1) - start(block); }
  MatrixSpan tile(Index i, Index j) { return a_.block(start(i), start(j), size(i), size(j)); }

  void factor_pivot(Index k) {
    MatrixSpan pivot = tile(k, k);
    const auto n = static_cast<int>(pivot.rows());
    const auto stride = static_cast<int>(std::max(a_.rows(), a_.outerStride()));
    int info = 0;
    routines().potrf("L", &n, pivot.data(), &stride, &info);
    log_det_ += 2 * pivot.diagonal().array().log().sum();
    positive_ = info == 0 && std::isfinite(log_det_);
    if (!inverse_ || !positive_) return;
    whitener_.setIdentity(n, n);
    serial::solve_triangular(Side::kRight, pivot, Op::kPlain, whitener_);
  }

  // With L the pivot's factor, puts A(i, k) L⁻ᵀ in the panel, and the finished block in A(i, k).
  void whiten(Index i, Index k) {
    MatrixSpan rows = panel_.block(start(i), 0, size(i), size(k));
    if (!inverse_) {
      serial::solve_triangular(Side::kRight, tile(k, k), Op::kTransposed, tile(i, k));
      rows = tile(i, k);
    } else if (i == k) {
      tile(k, k).triangularView<Eigen::Lower>().setZero();
      serial::add_gram(-1, whitener_, Op::kTransposed, tile(k, k));
    } else if (i > k) {
      serial::multiply_triangular(Side::kRight, whitener_, Op::kTransposed, tile(i, k));
      rows = tile(i, k);
      serial::multiply_triangular(Side::kRight, whitener_, Op::kPlain, tile(i, k));
    } else {
      serial::multiply_triangular(Side::kLeft, whitener_, Op::kPlain, tile(k, i));
      rows = tile(k, i).transpose();
      serial::multiply_triangular(Side::kLeft, whitener_, Op::kTransposed, tile(k, i));
    }
  }

  // Subtracts panel · panelᵀ from block column j, but for the pivot's rows.
  void update(Index j, Index k) {
    const MatrixView own = panel_.block(start(j), 0, size(j), size(k));
    const auto subtract = [&](Index from, Index to) {
      const Index rows = start(to) - start(from);
      serial::multiply(-1, panel_.block(start(from), 0, rows, size(k)), Op::kPlain, own, Op::kTransposed, 1,
                       a_.block(start(from), start(j), rows, size(j)));
    };
    serial::add_gram(-1, own, Op::kPlain, tile(j, j));
    if (j < k) subtract(j + 1, k);
    subtract(std::max(j, k) + 1, blocks_);
  }

  MatrixSpan a_;
  bool inverse_;
  Index width_;
  Index blocks_;
  Matrix panel_;
  Matrix whitener_;  // The inverse of the pivot's factor.
  double log_det_ = 0;
  bool positive_ = true;
};

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): a span is a writable view, passed by value.
std::optional<double> cholesky(MatrixSpan a) { return Elimination(a, false).run(); }

std::optional<double> invert(MatrixSpan a) { return Elimination(a, true).run(); }
// NOLINTEND(performance-unnecessary-value-param)

Matrix jittered_cholesky(Matrix a, double* jitter) {
  // The factorisation leaves the upper triangle alone, so that keeps the matrix for another try.
  mirror_lower(a);
  const Vector diagonal = a.diagonal();
  double added = 0;
  for (int exponent = -10; !cholesky(a); ++exponent) {
    if (exponent > 0) throw InputError("the covariance is not positive definite, even with jitter");
    added = std::pow(10.0, exponent) * std::max(diagonal.mean(), 1e-100);
    a.transposeInPlace();
    mirror_lower(a);
    a.diagonal() = diagonal.array() + added;
  }
  a.triangularView<Eigen::StrictlyUpper>().setZero();
  if (jitter != nullptr) *jitter = added;
  return a;
}

}  // namespace causalgp
