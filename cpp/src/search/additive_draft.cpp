#include "search/additive_draft.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/features.hpp"
#include "linalg/dense.hpp"
#include "prior/prior.hpp"

namespace causalgp {

AdditiveDraft::AdditiveDraft(const Data& data, const WorkingProblem& problem, std::vector<Index> columns,
                             double signal)
    : columns_(std::move(columns)), weight_(problem.weight) {
  const Matrix x = data.x(Eigen::indexing::all, columns_);
  kernel_ = make_kernel("additive", additive_settings(x, kPairWaves, signal, 1));
  features_ = kernel_->embed(kernel_->initial_theta(), x);
  Matrix design = Matrix::Zero(data.rows(), features_.cols() + data.arms());
  design.leftCols(features_.cols()) = features_;
  for (Index arm = 0; arm < data.arms(); ++arm)
    data.of_arm(arm, design).col(features_.cols() + arm).setConstant(prior::kLevelSd);
  Matrix gram = Matrix::Identity(design.cols(), design.cols());
  add_gram(1, Matrix(weight_.cwiseSqrt().asDiagonal() * design), Op::kTransposed, gram);
  Vector coefficients = design.transpose() * weight_.cwiseProduct(problem.target);
  solve_cholesky(jittered_cholesky(std::move(gram)), coefficients);
  fitted_ = design * coefficients;
  residual_ = problem.target - fitted_;
}

std::vector<ColumnPair> AdditiveDraft::interacting_pairs(double leniency) const {
  constexpr Index kMostColumns = 40;
  constexpr std::size_t kMostPairs = 5;
  // Each column's waves, or its line, made orthonormal, so that a pair's score statistics are nearly
  // independent.
  const Index count = std::min(kMostColumns, static_cast<Index>(columns_.size()));
  const Vector share = weight_ / weight_.sum();
  Matrix basis(features_.rows(), count * kPairWaves);
  std::vector<Index> starts{0};
  for (Index c = 0, line = 0; c < count; line += 1 + additive_waves(*kernel_, c++)) {
    const Index waves = additive_waves(*kernel_, c);
    Index end = starts.back();
    for (Index k = std::min<Index>(waves, 1); k <= waves; ++k) {
      Vector wave = features_.col(line + k).array() - share.dot(features_.col(line + k));
      const double size = share.dot(wave.cwiseAbs2());
      for (Index j = starts.back(); j < end; ++j)
        wave -= share.dot(wave.cwiseProduct(basis.col(j))) * basis.col(j);
      if (const double left = share.dot(wave.cwiseAbs2()); left > (1e-6 * size) + 1e-20)
        basis.col(end++) = wave / std::sqrt(left);
    }
    starts.push_back(end);
  }
  const auto used = basis.leftCols(starts.back());
  const Vector pull = weight_.cwiseProduct(residual_);
  const Matrix scores = inner_product(used, Matrix(pull.asDiagonal() * used));
  // Their variance is midway between the model's and the residuals' own, since either can be far too small.
  const Matrix squares = pull.cwiseAbs2()
                             .binaryExpr(weight_, [](double a, double b) { return std::sqrt((a + b) / 2); })
                             .asDiagonal() *
                         used.cwiseAbs2();
  const Matrix statistics = scores.array().square() / (inner_product(squares, squares).array() + 1e-9);

  const double luckiest = std::sqrt(2 * std::log(1 + (static_cast<double>(count * (count - 1)) / 2)));
  std::vector<std::pair<double, ColumnPair>> ranked;
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < a; ++b) {
      const auto block =
          statistics.block(starts[a], starts[b], starts[a + 1] - starts[a], starts[b + 1] - starts[b]);
      if (block.size() < 2) continue;  // One product is a term.
      // Wilson and Hilferty's normal score of a chi-squared variable.
      const double variance = 2 / (9 * static_cast<double>(block.size()));
      const double z = (std::cbrt(block.mean()) - 1 + variance) / std::sqrt(variance);
      if (z > luckiest - leniency)
        ranked.push_back({-z, {std::min(columns_[a], columns_[b]), std::max(columns_[a], columns_[b])}});
    }
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<ColumnPair> pairs;
  for (std::size_t i = 0; i < std::min(kMostPairs, ranked.size()); ++i) pairs.push_back(ranked[i].second);
  return pairs;
}

}  // namespace causalgp
