#include "exact/exact_belief.hpp"

#include <utility>

#include "linalg/dense.hpp"
#include "parallel.hpp"
#include "storage/parts.hpp"

namespace causalgp {
namespace {

class ExactMarginals final : public Belief::Marginals {
 public:
  ExactMarginals(const ExactPosterior& posterior, Matrix x)
      : posterior_(posterior), x_(std::move(x)), mean_(posterior.mean(x_)) {}

  Matrix mean(Index arm) const override { return mean_.col(arm); }

  // An outcome with one period has the same loadings in every row.
  Vector variance(const Loadings& loadings) const override {
    return posterior_.variance(x_, {loadings[0].sum(), loadings[1].sum()});
  }

 private:
  const ExactPosterior& posterior_;
  Matrix x_;
  Matrix mean_;
};

// A covariance costs the square of the rows, so beyond a limit it comes from a sample of them. Returns the
// rows to use, and divides their weights by their chance of being kept.
std::vector<Index> thin_rows(Matrix& control, Matrix& treated) {
  constexpr double kLimit = 10000;
  const Matrix size = control.cwiseAbs() + treated.cwiseAbs();
  const Vector totals = size.colwise().sum().transpose().array() + 1e-300;
  Vector chance = (kLimit * (size * totals.cwiseInverse().asDiagonal()).rowwise().maxCoeff()).cwiseMin(1.0);
  if (static_cast<double>((chance.array() > 0).count()) <= kLimit) chance = chance.array().ceil();
  std::vector<Index> rows;
  Random random(0);
  for (Index i = 0; i < chance.size(); ++i) {
    if (random.uniform() < chance[i]) rows.push_back(i);
  }
  control = Matrix(Vector(chance(rows)).cwiseInverse().asDiagonal() * control(rows, Eigen::indexing::all));
  treated = Matrix(Vector(chance(rows)).cwiseInverse().asDiagonal() * treated(rows, Eigen::indexing::all));
  // Chance in the sum of the weights would leak the prior variance of the arms' levels.
  const Vector kept = (control.cwiseAbs() + treated.cwiseAbs()).colwise().sum().transpose().array() + 1e-300;
  control *= totals.cwiseQuotient(kept).asDiagonal();
  treated *= totals.cwiseQuotient(kept).asDiagonal();
  return rows;
}

class ExactBelief final : public Belief {
 public:
  ExactBelief(std::shared_ptr<const ExactPosterior> posterior, std::vector<Index> columns)
      : posterior_(std::move(posterior)), columns_(std::move(columns)) {}

  std::unique_ptr<Marginals> marginals(const MatrixView& x) const override {
    return std::make_unique<ExactMarginals>(*posterior_, seen(x));
  }

  Gaussian sums(const MatrixView& x, const Sums& sums) const override {
    const Matrix z = seen(x);
    Matrix means(x.rows(), 2);
    parallel_chunks(x.rows(), kMarginalRows, [&](Index start, Index size) {
      means.middleRows(start, size) = posterior_->mean(z.middleRows(start, size));
    });
    Matrix control = Matrix::Zero(x.rows(), sums.count * static_cast<Index>(sums.arms.size()));
    Matrix treated = control;
    for (Index a = 0; a < static_cast<Index>(sums.arms.size()); ++a)
      (sums.arms[a] == 0 ? control : treated).middleCols(a * sums.count, sums.count) =
          sums.weights(a, 0, x.rows());
    const Vector mean = (control.transpose() * means.col(0)) + (treated.transpose() * means.col(1));
    const std::vector<Index> rows = thin_rows(control, treated);
    return {mean, posterior_->covariance(Matrix(z(rows, Eigen::indexing::all)), control, treated)};
  }

  Matrix deviations(const MatrixView& x, const std::vector<Loadings>& loadings, Index count,
                    Random& random) const override {
    const Index m = x.rows();
    Matrix control = Matrix::Zero(m, m * static_cast<Index>(loadings.size()));
    Matrix treated = control;
    for (Index l = 0; l < static_cast<Index>(loadings.size()); ++l) {
      control.middleCols(l * m, m).diagonal().setConstant(loadings[l][0].sum());
      treated.middleCols(l * m, m).diagonal().setConstant(loadings[l][1].sum());
    }
    return gaussian_deviations(posterior_->covariance(seen(x), control, treated), count, random);
  }

  void write(ArchiveWriter& out) const override {
    out.text("exact");
    out.indices(columns_);
    write_exact(out, *posterior_);
  }

 private:
  Matrix seen(const MatrixView& x) const {
    return columns_.empty() ? Matrix(x) : Matrix(x(Eigen::indexing::all, columns_));
  }

  std::shared_ptr<const ExactPosterior> posterior_;
  std::vector<Index> columns_;
};

}  // namespace

std::shared_ptr<const Belief> make_exact_belief(std::shared_ptr<const ExactPosterior> posterior,
                                                std::vector<Index> columns) {
  return std::make_shared<ExactBelief>(std::move(posterior), std::move(columns));
}

}  // namespace causalgp
