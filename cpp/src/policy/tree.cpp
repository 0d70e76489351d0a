#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>

#include "causalgp/runtime.hpp"
#include "parallel.hpp"
#include "policy/best_plan.hpp"
#include "policy/orderings.hpp"

namespace causalgp::policy {
namespace {

// The time of depth 3 grows as the cube of the features, and is minutes at this many.
constexpr std::size_t kMostFeaturesAtDepthThree = 128;

void check_search(const Table& rewards, const Table& x, const Options& options) {
  using std::to_string;
  if (options.depth < 0 || options.depth > kMaxDepth) {
    throw InputError("depth must be from 0 to " + to_string(kMaxDepth) + "; got " + to_string(options.depth));
  }
  if (options.min_rows < 1)
    throw InputError("min_rows must be at least 1; got " + to_string(options.min_rows));
  if (rewards.rows() != x.rows()) {
    throw InputError("The rewards have " + to_string(rewards.rows()) + " rows, and the covariates " +
                     to_string(x.rows()));
  }
  if (x.rows() == 0 || x.rows() > std::numeric_limits<std::int32_t>::max()) {
    throw InputError("A policy tree needs from 1 to 2^31 - 1 rows; got " + to_string(x.rows()));
  }
  if (rewards.cols() < 2) {
    throw InputError("The rewards need a column for each of at least 2 actions; got " +
                     to_string(rewards.cols()));
  }
  if (!std::isfinite(4 * rewards.cwiseAbs().sum())) {
    throw InputError("The rewards have missing or infinite values, or overflow when added");
  }
  if (!options.categorical.empty() && static_cast<Index>(options.categorical.size()) != x.cols()) {
    throw InputError("categorical needs an entry for each of the " + to_string(x.cols()) + " columns");
  }
}

Sample losses_of(const Table& rewards) {
  Sample sample{rewards.rows(), rewards.cols(), {}, {}};
  sample.losses.assign(sample.rows * sample.width(), 1);
  for (Index i = 0; i < sample.rows; ++i) {
    const double best = rewards.row(i).maxCoeff();
    for (Index k = 0; k < sample.actions; ++k) sample.losses[(i * sample.width()) + k] = best - rewards(i, k);
  }
  return sample;
}

std::vector<Ordering> orderings_of(const Table& x, Index column, bool categorical, const Sample& sample) {
  std::vector<double> values(x.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    const double value = values[i] = x(i, column);
    if (std::isinf(value)) throw InputError("Column " + std::to_string(column) + " has an infinite value");
    const bool is_level =
        value >= 0 && value <= std::numeric_limits<int>::max() && value == std::floor(value);
    if (categorical && !is_level && !std::isnan(value)) {
      throw InputError("Column " + std::to_string(column) +
                       " is a category, so it must hold 0, 1, ... or NaN");
    }
  }
  return categorical ? category_orderings(column, values, sample) : number_orderings(column, values);
}

// Appends the plan's nodes, given its rows, and returns the position of the first.
Index grow(Tree& tree, const Plan& plan, const std::vector<std::vector<Question>>& questions, const Table& x,
           const std::vector<Index>& rows) {
  const auto position = static_cast<Index>(tree.size());
  Node node{plan.action, static_cast<Index>(rows.size()), {}, -1, -1};
  tree.emplace_back();
  if (!plan.sides.empty()) {
    node.question = questions[plan.feature][plan.cut];
    const auto values = x.col(node.question.column);
    std::vector<Index> yes;
    std::vector<Index> no;
    for (const Index i : rows) (node.question.holds(values[i]) ? yes : no).push_back(i);
    if (std::none_of(rows.begin(), rows.end(), [&](Index i) { return std::isnan(values[i]); })) {
      node.question.gaps = yes.size() >= no.size();
    }
    node.yes = grow(tree, plan.sides[0], questions, x, yes);
    node.no = grow(tree, plan.sides[1], questions, x, no);
  }
  tree[position] = std::move(node);
  return position;
}

}  // namespace

bool Question::holds(double value) const {
  if (std::isnan(value)) return gaps;
  if (levels.empty()) return value <= threshold;
  return std::binary_search(levels.begin(), levels.end(), value,
                            [](auto a, auto b) { return static_cast<double>(a) < static_cast<double>(b); });
}

Tree search(const Table& rewards, const Table& x, const Options& options) {
  check_search(rewards, x, options);
  const Execution execution;
  Sample sample = losses_of(rewards);
  std::vector<std::vector<Ordering>> by_column(options.depth == 0 ? 0 : x.cols());
  parallel_for(static_cast<Index>(by_column.size()), [&](Index j) {
    by_column[j] = orderings_of(x, j, !options.categorical.empty() && options.categorical[j], sample);
  });
  std::vector<std::vector<Question>> questions;
  for (std::vector<Ordering>& orderings : by_column) {
    for (Ordering& ordering : orderings) {
      if (ordering.questions.empty()) continue;
      questions.push_back(std::move(ordering.questions));
      sample.features.push_back(std::move(ordering.feature));
    }
  }
  if (options.depth == 3 && questions.size() > kMostFeaturesAtDepthThree) {
    throw InputError(
        "depth=3 takes at most " + std::to_string(kMostFeaturesAtDepthThree) +
        " columns, where one with gaps counts twice and a category several times; these count as " +
        std::to_string(questions.size()) + ". Use fewer columns, or depth=2");
  }
  std::vector<Index> rows(x.rows());
  std::iota(rows.begin(), rows.end(), 0);
  Tree tree;
  grow(tree, best_plan(std::move(sample), options.depth, std::min(options.min_rows, x.rows())), questions, x,
       rows);
  return tree;
}

std::vector<Index> leaves(const Tree& tree, const Table& x) {
  const auto size = static_cast<Index>(tree.size());
  if (size == 0) throw InputError("The tree has no node");
  for (Index k = 0; k < size; ++k) {
    const Node& node = tree[k];
    if (node.yes < 0) continue;
    if (std::min(node.yes, node.no) <= k || std::max(node.yes, node.no) >= size) {
      throw InputError("The tree is damaged: a node's children do not follow it");
    }
    if (node.question.column < 0 || node.question.column >= x.cols()) {
      throw InputError("The tree asks about column " + std::to_string(node.question.column) +
                       ", but there are " + std::to_string(x.cols()));
    }
  }
  std::vector<Index> found(x.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    while (tree[found[i]].yes >= 0) {
      const Node& node = tree[found[i]];
      found[i] = node.question.holds(x(i, node.question.column)) ? node.yes : node.no;
    }
  }
  return found;
}

}  // namespace causalgp::policy
