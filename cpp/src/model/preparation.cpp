#include "model/preparation.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "belief/belief.hpp"
#include "indices.hpp"
#include "model/noise_profile.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

// From 0 to 1, or all 0.
Vector positions_in_range(const VectorView& values) {
  return (values.array() - values.minCoeff()) / (values.maxCoeff() - values.minCoeff() + 1e-300);
}

// One number for a row's outcome and its other roles, free of their units.
Vector response_keys(const Input& input) {
  Vector keys = positions_in_range(input.y);
  double factor = 1;
  for (const Vector* role : {&input.roles.event, &input.roles.exposure}) {
    factor /= -std::sqrt(2.0);
    if (role->size() > 0) keys += factor * positions_in_range(*role);
  }
  return keys;
}

}  // namespace

Preparation Preparation::learn(const Input& input, const Options& options, bool in_place) {
  if (options.arms < 2 || options.arms > kMaxArms)
    throw InputError("there must be from 2 to " + std::to_string(kMaxArms) + " arms");
  input.check(options.arms);
  const Vector& weight = input.roles.weight;
  Matrix sums = Matrix::Zero(options.arms, 2);
  for (Index i = 0; i < input.rows(); ++i) {
    if (weight.size() == 0 || weight[i] > 0) sums.row(input.arm(i)) += Eigen::RowVector2d(1, input.y[i]);
  }
  if (sums.col(0).minCoeff() < 2) throw InputError("each arm needs at least 2 rows");
  if (input.y.minCoeff() == input.y.maxCoeff()) throw InputError("the outcome is constant");

  Preparation p;
  p.arms = index_range(0, options.arms);
  if (!options.arm_rows.empty() && options.arms == 2)
    sums.col(0) << static_cast<double>(options.arm_rows[0]), static_cast<double>(options.arm_rows[1]);
  if (options.arms == 2 && (sums(0, 0) == sums(1, 0) ? sums(1, 1) < sums(0, 1) : sums(1, 0) > sums(0, 0)))
    p.arms = {1, 0};
  if (weight.size() > 0)
    p.weight_unit =
        weight.maxCoeff() * (weight / weight.maxCoeff()).squaredNorm() / (weight / weight.maxCoeff()).sum();
  if (const Vector& cluster = input.roles.cluster; cluster.size() > 0) {
    p.clusters = std::max(options.total_clusters, static_cast<Index>(cluster.maxCoeff()) + 1);
    for (Index arm = 0; arm < options.arms; ++arm) {
      const auto own = input.treatment.array() == static_cast<double>(arm);
      if (own.select(cluster, HUGE_VAL).minCoeff() == own.select(cluster, -1).maxCoeff())
        throw InputError("each arm needs at least 2 clusters");
    }
  }
  // A slight lean to the arm breaks the ties of columns that are alike in the outcome.
  constexpr double kLean = 0.0123;
  Vector guide = response_keys(input);
  const double lean = kLean * std::sqrt((guide.array() - guide.mean()).square().mean());
  for (Index i = 0; i < input.rows(); ++i) guide[i] += lean * static_cast<double>(p.arms[input.arm(i)]);
  p.units = Units::learn(input.x, in_place ? Vector::Zero(input.rows()) : guide);
  return p;
}

void Preparation::check(const Input& input) const {
  units.check(input.x.topRows(0));
  input.check(arm_count());
  if (input.rows() == 0) return;
  const Vector& cluster = input.roles.cluster;
  if ((clusters > 0) != (cluster.size() > 0) ||
      (clusters > 0 && cluster.maxCoeff() >= static_cast<double>(clusters)))
    throw InputError("the rows must name clusters just if the fitted ones did, and among the same");
  const LikelihoodKind& kind = likelihood->kind();
  if (kind.suits({input.y, input.roles.event, input.roles.exposure, {}, {}, arm_count()}) ==
      LikelihoodKind::Suit::kRefused)
    throw InputError(std::string("the fitted outcome was '") + kind.outcome + "', which needs " + kind.needs);
}

Matrix Preparation::covariates(const Table& x, Matrix* log_odds) const {
  Matrix z = units.standardised(x, score.columns());
  if (score.columns() == 0) return z;
  Matrix odds = score.log_odds(z.leftCols(units.columns()));
  z.rightCols(score.columns()) = score.columns_of(odds);
  if (log_odds != nullptr) *log_odds = std::move(odds);
  return z;
}

void Preparation::sort_by_arm(const Input& input, std::vector<Index>& rows) const {
  std::vector<std::vector<Index>> by_arm(arms.size());
  for (const Index row : rows) by_arm[arms[input.arm(row)]].push_back(row);
  rows.clear();
  for (const std::vector<Index>& own : by_arm) rows.insert(rows.end(), own.begin(), own.end());
}

std::vector<Index> Preparation::canonical_order(const Input& input) const {
  Vector keys = response_keys(input);
  parallel_chunks(input.rows(), kMarginalRows, [&](Index start, Index size) {
    keys.segment(start, size) += row_keys(units.standardised(input.x.middleRows(start, size)));
  });
  for (Index i = 0; i < input.rows(); ++i)
    keys[i] += std::sqrt(3.0) * static_cast<double>(arms[input.arm(i)]);
  if (const Vector& weight = input.roles.weight; weight.size() > 0)
    keys += std::sqrt(5.0) / weight_unit * weight;
  if (clusters > 0) keys += 1e-6 * positions_in_range(input.roles.cluster);
  std::vector<Index> order = shuffled_by_key(keys);
  sort_by_arm(input, order);
  return order;
}

Responses Preparation::responses(const Input& input, const std::vector<Index>& rows) const {
  const auto chosen = [&](const Vector& role) { return role.size() > 0 ? Vector(role(rows)) : Vector(); };
  Responses result{input.y(rows),
                   chosen(input.roles.event),
                   chosen(input.roles.exposure),
                   role_values(input.roles.weight, rows, weight_unit) / weight_unit,
                   input.treatment(rows),
                   arm_count()};
  for (double& arm : result.arm) arm = static_cast<double>(arms[static_cast<Index>(arm)]);
  return result;
}

Data Preparation::data(const Input& input, const std::vector<Index>& rows, Matrix* log_odds) const {
  const auto count = static_cast<Index>(rows.size());
  const Responses own = responses(input, rows);
  Data result = Data::plain(Matrix(count, units.columns() + score.columns()), own.y, {});
  result.weight = own.weight;
  for (Index arm = 0; arm < arm_count(); ++arm)
    result.ends.push_back((own.arm.array() <= static_cast<double>(arm)).count());
  for (Index i = 0; i < count && clusters > 0; ++i)
    result.cluster.push_back(static_cast<Index>(input.roles.cluster[rows[i]]));
  if (log_odds != nullptr) log_odds->resize(count, arm_count());
  parallel_chunks(count, kMarginalRows, [&](Index start, Index size) {
    Matrix raw(size, input.x.cols());
    for (Index i = 0; i < size; ++i) raw.row(i) = input.x.row(rows[start + i]);
    Matrix odds;
    result.x.middleRows(start, size) = covariates(raw, &odds);
    if (log_odds != nullptr) log_odds->middleRows(start, size) = odds;
  });
  if (likelihood) observe(*likelihood, own, result);
  result.noise = noise_of(noise_profile, result);
  return result;
}

void observe(const Likelihood& likelihood, const Responses& responses, Data& data) {
  likelihood.fill_cells(responses, data);
  for (Index arm = 0; arm < data.arms(); ++arm)
    data.of_arm(arm, data.offset).setConstant(likelihood.offset(arm));
}

std::vector<Index> shuffled_by_key(const Vector& keys) {
  std::vector<std::pair<double, Index>> sorted(keys.size());
  for (Index i = 0; i < keys.size(); ++i) sorted[i] = {keys[i], i};
  std::sort(sorted.begin(), sorted.end());
  Random random(0);
  std::vector<Index> order(keys.size());
  for (Index i = 0; i < keys.size(); ++i) {
    order[i] = sorted[i].second;
    std::swap(order[i], order[random.below(i + 1)]);
  }
  return order;
}

Vector row_keys(const MatrixView& z) {
  Random random(1);
  Vector keys = Vector::Zero(z.rows());
  for (Index c = 0; c < z.cols(); ++c) keys += (1 + random.uniform()) * z.col(c);
  return keys;
}

}  // namespace causalgp
