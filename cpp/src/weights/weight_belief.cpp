#include "weights/weight_belief.hpp"

#include <algorithm>
#include <utility>

#include "linalg/dense.hpp"
#include "parallel.hpp"
#include "storage/parts.hpp"

namespace causalgp {

class WeightBelief::At final : public Belief::Marginals {
 public:
  At(const WeightBelief& belief, const MatrixView& x)
      : belief_(belief), features_(belief.basis_->evaluate(x)) {}

  Matrix mean(Index arm) const override {
    return belief_.basis_->latent(features_, belief_.mean_by_arm_.col(arm));
  }

  Vector variance(const Loadings& loadings) const override {
    std::vector<Index> used;
    const Matrix design = design_of(loadings, used);
    // A lower triangle T, with ψᵀTψ the variance.
    Matrix form(design.cols(), design.cols());
    for (Index k = 0; k < form.cols(); ++k) {
      const double* column = &belief_.weights_.covariance(0, used[k]);
      for (Index j = k; j < form.rows(); ++j) form(j, k) = 2 * column[used[j]];
      form(k, k) /= 2;
    }
    Matrix pulled = design;
    serial::multiply_triangular(Side::kRight, form, Op::kPlain, pulled);
    Vector result = Vector::Zero(design.rows());
    for (Index j = 0; j < design.cols(); ++j) result += design.col(j).cwiseProduct(pulled.col(j));
    return result.cwiseMax(0.0) + remainder(loadings, loadings);
  }

  // What the combination takes of each channel that it uses. Those that the arms share cancel in an effect.
  Matrix design_of(const Loadings& loadings, std::vector<Index>& used) const {
    const Basis& basis = *belief_.basis_;
    // For each arm, its loadings' total and then their products with the shapes.
    std::vector<Matrix> by_shape(loadings.size());
    for (std::size_t arm = 0; arm < loadings.size(); ++arm) {
      if (loadings[arm].size() == 0) continue;
      by_shape[arm].resize(loadings[arm].rows(), 1 + basis.shapes().cols());
      by_shape[arm] << loadings[arm].rowwise().sum(), loadings[arm].lazyProduct(basis.shapes());
    }
    Matrix design(features_.rows(), static_cast<Index>(belief_.channels_.size()));
    for (std::size_t j = 0; j < belief_.channels_.size(); ++j) {
      const Channel& channel = belief_.channels_[j];
      auto column = design.col(static_cast<Index>(used.size()));
      column.setZero();
      for (Index arm = 0; arm < channel.direction.size(); ++arm) {
        if (channel.direction[arm] == 0 || by_shape[arm].size() == 0) continue;
        const Index own = channel.column_in(arm);
        const TimedFeature part =
            own < basis.features() ? TimedFeature{own, -1} : basis.timed()[own - basis.features()];
        const auto factor = by_shape[arm].col(1 + part.shape);
        if (factor.size() == 1) {
          column += channel.direction[arm] * factor[0] * features_.col(part.feature);
        } else {
          column += channel.direction[arm] * factor.cwiseProduct(features_.col(part.feature));
        }
      }
      if (!column.isZero(0)) used.push_back(static_cast<Index>(j));
    }
    design.conservativeResize(Eigen::NoChange, static_cast<Index>(used.size()));
    return design;
  }

  // Each row's covariance between two combinations.
  Vector remainder(const Loadings& first, const Loadings& second) const {
    const Index rows = features_.rows();
    Vector result = Vector::Zero(rows);
    for (std::size_t s = 0; s < belief_.remainder_.couplings.size(); ++s) {
      const Matrix& coupling = belief_.remainder_.couplings[s];
      if (coupling.size() == 0) continue;
      result += totals(first)
                    .lazyProduct(coupling)
                    .cwiseProduct(totals(second))
                    .rowwise()
                    .sum()
                    .cwiseProduct(belief_.missed(features_, s));
    }
    return result;
  }

  // rows x arms.
  Matrix totals(const Loadings& loadings) const {
    Matrix result(features_.rows(), static_cast<Index>(loadings.size()));
    for (Index arm = 0; arm < result.cols(); ++arm)
      result.col(arm) = total_loading(loadings[arm], result.rows());
    return result;
  }

  const Matrix& features() const { return features_; }

 private:
  const WeightBelief& belief_;
  Matrix features_;
};

WeightBelief::WeightBelief(std::shared_ptr<const Basis> basis, std::vector<Channel> channels,
                           Gaussian weights, Remainder remainder)
    : basis_(std::move(basis)),
      channels_(std::move(channels)),
      weights_(std::move(weights)),
      remainder_(std::move(remainder)),
      mean_by_arm_(weights_by_arm(channels_, weights_.mean, basis_->width())) {}

Vector WeightBelief::missed(const Matrix& features, std::size_t source) const {
  Vector left = Vector::Ones(features.rows());
  for (Index f = 0; f < basis_->size(source); ++f)
    left -= features.col(basis_->start(source) + f).cwiseAbs2();
  return left.cwiseMax(0.0);
}

std::unique_ptr<Belief::Marginals> WeightBelief::marginals(const MatrixView& x) const {
  return std::make_unique<At>(*this, x);
}

Gaussian WeightBelief::sums(const MatrixView& x, const Sums& sums) const {
  constexpr Index kTasks = 16;
  const Index k = sums.count;
  const auto arms = static_cast<Index>(sums.arms.size());
  const Index flat = basis_->features();
  // The sums of each column of the basis, and below them the remainder's covariance.
  const Index share = std::max(kMarginalRows, (x.rows() + kTasks - 1) / kTasks);
  std::vector<Matrix> parts(1 + (x.rows() / share), Matrix::Zero(basis_->width() + (arms * k), arms * k));
  parallel_chunks(x.rows(), share, [&](Index first, Index rows) {
    Matrix& part = parts[first / share];
    for (Index start = first; start < first + rows; start += kMarginalRows) {
      const Index size = std::min(kMarginalRows, first + rows - start);
      const Matrix features = basis_->evaluate(x.middleRows(start, size));
      Matrix totals(size, arms * k);
      for (Index a = 0; a < arms; ++a) {
        const Matrix weights = sums.weights(a, start, size);
        const Eigen::Map<const Matrix> by_period(weights.data(), size * k, basis_->periods());
        totals.middleCols(a * k, k) = by_period.rowwise().sum().reshaped(size, k);
        Matrix shaped(size * k, basis_->shapes().cols());
        serial::multiply(1, by_period, Op::kPlain, basis_->shapes(), Op::kPlain, 0, shaped);
        for (Index t = flat; t < basis_->width(); ++t) {
          const TimedFeature& one = basis_->timed()[t - flat];
          part.row(t).segment(a * k, k) +=
              features.col(one.feature).transpose() * Matrix::Map(&shaped(0, one.shape), size, k);
        }
      }
      serial::multiply(1, features, Op::kTransposed, totals, Op::kPlain, 1, part.topRows(flat));
      for (std::size_t s = 0; s < remainder_.couplings.size() && remainder_.in_sums; ++s) {
        if (remainder_.couplings[s].size() == 0) continue;
        const Matrix left = size == x.rows() ? product(basis_->missed(x, features, s), totals)
                                             : Matrix(missed(features, s).asDiagonal() * totals);
        for (Index pair = 0; pair < arms * arms; ++pair) {
          const auto [a, b] = std::pair(pair / arms, pair % arms);
          serial::multiply(remainder_.couplings[s](sums.arms[a], sums.arms[b]), left.middleCols(a * k, k),
                           Op::kTransposed, totals.middleCols(b * k, k), Op::kPlain, 1,
                           part.block(basis_->width() + (a * k), b * k, k, k));
        }
      }
    }
  });
  for (std::size_t i = 1; i < parts.size(); ++i) parts[0] += parts[i];
  Matrix design(weights_.mean.size(), arms * k);
  for (Index j = 0; j < design.rows(); ++j) {
    for (Index a = 0; a < arms; ++a) {
      design.row(j).segment(a * k, k) = channels_[j].direction[sums.arms[a]] *
                                        parts[0].row(channels_[j].column_in(sums.arms[a])).segment(a * k, k);
    }
  }
  return {design.transpose() * weights_.mean,
          inner_product(design, product(weights_.covariance, design)) + parts[0].bottomRows(arms * k)};
}

Matrix WeightBelief::deviations(const MatrixView& x, const std::vector<Loadings>& loadings, Index count,
                                Random& random) const {
  const Matrix drawn = gaussian_deviations(weights_.covariance, count, random);
  const At at(*this, x);
  const Index m = x.rows();
  Matrix result(count, m * static_cast<Index>(loadings.size()));
  for (std::size_t l = 0; l < loadings.size(); ++l) {
    std::vector<Index> used;
    const Matrix design = at.design_of(loadings[l], used);
    multiply_into(Matrix(drawn(Eigen::indexing::all, used)), Op::kPlain, design, Op::kTransposed,
                  result.middleCols(static_cast<Index>(l) * m, m));
  }
  const auto size = static_cast<Index>(loadings.size());
  Matrix left(m, size * size);
  for (Index pair = 0; pair < left.cols(); ++pair)
    left.col(pair) = at.remainder(loadings[pair / size], loadings[pair % size]);
  for (Index i = 0; i < m; ++i) {
    if (left.row(i).isZero(0)) continue;
    result(Eigen::indexing::all, Eigen::seqN(i, size, m)) +=
        gaussian_deviations(left.row(i).reshaped(size, size), count, random);
  }
  return result;
}

void WeightBelief::write(ArchiveWriter& out) const {
  out.text("weights");
  write_basis(out, *basis_);
  out.count(channels_.size());
  for (const Channel& channel : channels_) {
    out.count(channel.column);
    out.matrix(channel.direction);
    out.count(channel.stride);
  }
  out.matrix(weights_.mean);
  out.symmetric(weights_.covariance);
  for (const Matrix& coupling : remainder_.couplings) out.matrix(coupling);
  out.flag(remainder_.in_sums);
}

}  // namespace causalgp
