#include "belief/mixture.hpp"

#include <Eigen/LU>
#include <cmath>
#include <utility>

#include "prior/prior.hpp"
#include "storage/archive.hpp"

namespace causalgp {
namespace {

class MixedMarginals final : public Belief::Marginals {
 public:
  MixedMarginals(const std::vector<std::shared_ptr<const Belief>>& members, const Vector& weights,
                 const MatrixView& x)
      : weights_(weights), rows_(x.rows()) {
    for (const auto& member : members) members_.push_back(member->marginals(x));
  }

  Matrix mean(Index arm) const override {
    Matrix sum = weights_[0] * members_[0]->mean(arm);
    for (Index j = 1; j < weights_.size(); ++j) sum += weights_[j] * members_[j]->mean(arm);
    return sum;
  }

  Vector variance(const Loadings& loadings) const override {
    Vector sum = spread(loadings).rowwise().squaredNorm();
    for (Index j = 0; j < weights_.size(); ++j) sum += weights_[j] * members_[j]->variance(loadings);
    return sum;
  }

  // A column for each member, whose outer products add up to the covariance of their means.
  Matrix spread(const Loadings& loadings) const {
    Matrix means = Matrix::Zero(rows_, weights_.size());
    for (Index j = 0; j < weights_.size(); ++j) {
      for (std::size_t arm = 0; arm < loadings.size(); ++arm) {
        const Matrix& loading = loadings[arm];
        if (loading.size() == 0) continue;
        means.col(j) += members_[j]
                            ->mean(static_cast<Index>(arm))
                            .cwiseProduct(loading.replicate(rows_ / loading.rows(), 1))
                            .rowwise()
                            .sum();
      }
    }
    means.colwise() -= Vector(means * weights_);
    return means * weights_.cwiseSqrt().asDiagonal();
  }

 private:
  std::vector<std::unique_ptr<Belief::Marginals>> members_;
  const Vector& weights_;
  Index rows_;
};

class Mixture final : public Belief {
 public:
  Mixture(std::vector<std::shared_ptr<const Belief>> members, Vector weights)
      : members_(std::move(members)), weights_(std::move(weights)) {}

  std::unique_ptr<Marginals> marginals(const MatrixView& x) const override {
    return std::make_unique<MixedMarginals>(members_, weights_, x);
  }

  Gaussian sums(const MatrixView& x, const Sums& sums) const override {
    std::vector<Gaussian> parts;
    parts.reserve(members_.size());
    for (const auto& member : members_) parts.push_back(member->sums(x, sums));
    return mix(parts, weights_);
  }

  Matrix deviations(const MatrixView& x, const std::vector<Loadings>& loadings, Index count,
                    Random& random) const override {
    const MixedMarginals at(members_, weights_, x);
    const Matrix between = normal_draws(count, weights_.size(), random);
    Matrix result(count, x.rows() * static_cast<Index>(loadings.size()));
    for (std::size_t l = 0; l < loadings.size(); ++l)
      result.middleCols(static_cast<Index>(l) * x.rows(), x.rows()) =
          between.lazyProduct(at.spread(loadings[l]).transpose());
    for (Index j = 0; j < weights_.size(); ++j)
      result += std::sqrt(weights_[j]) * members_[j]->deviations(x, loadings, count, random);
    return result;
  }

  void write(ArchiveWriter& out) const override {
    out.text("mixture");
    out.matrix(weights_);
    for (const auto& member : members_) member->write(out);
  }

 private:
  std::vector<std::shared_ptr<const Belief>> members_;
  Vector weights_;
};

}  // namespace

std::shared_ptr<const Belief> make_mixture(std::vector<std::shared_ptr<const Belief>> members,
                                           Vector weights) {
  if (members.size() == 1) return members[0];
  return std::make_shared<Mixture>(std::move(members), std::move(weights));
}

// Newton's method within the simplex. The problem is convex, and the prior keeps it off the edges.
Vector stacking_weights(const Matrix& gram, const Vector& pull, const Vector& penalty) {
  constexpr int kSteps = 60;
  constexpr double kNegligibleShare = 0.03;
  const Index size = pull.size();
  Vector weights = Vector::Constant(size, 1 / static_cast<double>(size));
  Matrix system = Matrix::Ones(size + 1, size + 1);
  system(size, size) = 0;
  Vector descent = Vector::Zero(size + 1);
  for (int iteration = 0; iteration < kSteps; ++iteration) {
    const Vector barrier = prior::kWeightConcentration * weights.cwiseInverse();
    descent.head(size) = pull - penalty - gram * weights + barrier;
    system.topLeftCorner(size, size) = gram + Matrix(barrier.cwiseQuotient(weights).asDiagonal());
    const Vector step = system.partialPivLu().solve(descent).head(size);
    weights += step / std::max(1.0, -2 * step.cwiseQuotient(weights).minCoeff());
  }
  weights = (weights.array() > kNegligibleShare * weights.maxCoeff()).select(weights, 0);
  return weights / weights.sum();
}

}  // namespace causalgp
