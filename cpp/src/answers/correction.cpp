#include "answers/correction.hpp"

#include <algorithm>
#include <cmath>

#include "indices.hpp"
#include "model/retention.hpp"

namespace causalgp {
namespace {

// A chance e is inverted as e / (e² + ε²). Returns ε² for an arm with this share of a group of this size. No
// row then moves a mean by much more than a standard error, a few rows are left to the model, and odds fifty
// times less than usual count as absence however many rows there are.
double damping(double share, double size) {
  constexpr double kPerRootRows = 1.5;
  constexpr double kFewRows = 10;
  constexpr double kAbsentShare = 0.01;
  return (share * kPerRootRows * kPerRootRows / size) + std::pow(kFewRows / size, 2) +
         std::pow(kAbsentShare * share, 2);
}

}  // namespace

Correction::Correction(const Reader& reader, const Input& input)
    : reader_(reader), order_(index_range(0, input.rows())) {
  const Model::State& state = reader.state();
  const Likelihood& likelihood = *state.preparation.likelihood;
  state.preparation.check(input);
  if (input.rows() == 0) throw InputError("an average needs at least one row");
  state.preparation.sort_by_arm(input, order_);
  data_ = state.preparation.data(input, order_, &chances_);
  chances_ = chances_.unaryExpr(&expit);
  residuals_ = variances_ = slopes_ = influence_ = Matrix::Zero(data_.rows(), data_.periods());
  seen_ = retention_of(state.retention, likelihood, data_);
  table_ = outcome_table(reader, data_.x, [&](const Reader::Rows& rows, Index start) {
    for (Index a = 0; a < reader.arms(); ++a) {
      const Index arm = reader.model_arms()[a];
      const Matrix& latent = rows.latent(a);
      for (Index i = std::max(start, data_.start(arm)); i < std::min(start + latent.rows(), data_.ends[arm]);
           ++i) {
        influence_.row(i) = rows.reading(a).influence.row(i - start);
        for (Index p = 0; p < data_.periods(); ++p) {
          const double exposure = data_.exposure(i, p);
          if (exposure == 0) continue;
          const double f = std::min(latent(i - start, p), likelihood.highest_latent());
          residuals_(i, p) = data_.y(i, p) - (exposure * likelihood.link().mean(f));
          slopes_(i, p) = exposure * likelihood.link().slope(f);
          variances_(i, p) = state.fitted.variances.dispersion[arm] * data_.noise[i] * slopes_(i, p) *
                             slopes_(i, p) / (likelihood.site(data_.y(i, p), exposure, f).precision + 1e-300);
        }
      }
    }
  });
}

Correction::Groups Correction::groups_of(const MatrixView& members, Index among) const {
  if (members.rows() != data_.rows() || members.cols() == 0 ||
      (members.array() != 0 && members.array() != 1).any())
    throw InputError("the groups must be 0 or 1, with a row for each row of x");
  if (among < -1 || among >= reader_.arms()) throw InputError("`among` must be an arm, or −1");
  Groups groups{data_.weight.asDiagonal() * members(order_, Eigen::indexing::all), Vector(members.cols()),
                among};
  for (Index j = 0; j < members.cols(); ++j) {
    auto shares = groups.shares.col(j);
    const double total = among < 0 ? shares.sum() : data_.of_arm(reader_.model_arms()[among], shares).sum();
    if (total == 0) throw InputError("a group holds no row with any weight");
    shares /= total;
    groups.sizes[j] = shares.sum() * shares.sum() / shares.squaredNorm();
  }
  return groups;
}

Matrix Correction::weights(const Groups& groups, Index arm, Index period, Index start, Index size) const {
  const Index own = reader_.model_arms()[arm];
  Matrix result = Matrix::Zero(size, groups.sizes.size());
  const Index first = std::max(start, data_.start(own));
  const Index count = std::min(start + size, data_.ends[own]) - first;
  if (count <= 0) return result;
  const auto part = [&](const Matrix& values, Index column) {
    return values.col(column).segment(first, count).array();
  };
  Eigen::ArrayXd chance = part(seen_, period);
  Eigen::ArrayXd scale = part(influence_, period);
  // Rows of the arm that is averaged over stand for themselves; the others' stand for those.
  if (groups.among != arm) chance *= part(chances_, own);
  if (groups.among != arm && groups.among >= 0) scale *= part(chances_, reader_.model_arms()[groups.among]);
  const double share = groups.among == arm ? 1 : reader_.state().preparation.score.shares[own];
  for (Index j = 0; j < result.cols(); ++j) {
    result.col(j).segment(first - start, count) =
        part(groups.shares, j) * scale * chance / (chance.square() + damping(share, groups.sizes[j]));
  }
  return result;
}

}  // namespace causalgp
