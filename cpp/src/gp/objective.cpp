#include "causalgp/objective.hpp"

#include <limits>
#include <mutex>
#include <utility>

#include "causalgp/runtime.hpp"
#include "gp/block_objective.hpp"
#include "memory.hpp"
#include "parallel.hpp"

namespace causalgp {

// As many workspaces as blocks are ever evaluated at once.
class Objective::Workspaces {
 public:
  Workspace borrow() {
    const std::scoped_lock lock(mutex_);
    if (spare_.empty()) return {};
    Workspace workspace = std::move(spare_.back());
    spare_.pop_back();
    return workspace;
  }

  void give_back(Workspace workspace) {
    const std::scoped_lock lock(mutex_);
    spare_.push_back(std::move(workspace));
  }

 private:
  std::mutex mutex_;
  std::vector<Workspace> spare_;
};

Objective::Objective(Covariance covariance, std::vector<Observations> blocks, Criterion criterion)
    : covariance_(std::move(covariance)),
      blocks_(std::move(blocks)),
      criterion_(criterion),
      workspaces_(std::make_unique<Workspaces>()) {
  if (blocks_.empty()) throw InputError("an objective needs at least one block of rows");
  const auto components = static_cast<double>(covariance_.components().size());
  for (const Observations& block : blocks_) {
    block.check();
    covariance_.check(covariance_.initial_theta(), block.x.cols());
    require_memory((criterion.risk != 0 ? 3.5 : 1.5) + (components / 2), block.rows());
  }
}

Objective::Objective(Objective&&) noexcept = default;
Objective& Objective::operator=(Objective&&) noexcept = default;
Objective::~Objective() = default;

Index Objective::rows() const {
  Index total = 0;
  for (const Observations& block : blocks_) total += block.rows();
  return total;
}

Evaluation Objective::operator()(const VectorView& theta, bool with_information) {
  const Execution execution;
  covariance_.check(theta, blocks_[0].x.cols());
  count_evaluation();
  std::vector<std::optional<Evaluation>> parts(blocks_.size());
  parallel_for(static_cast<Index>(blocks_.size()), [&](Index i) {
    Workspace workspace = workspaces_->borrow();
    parts[i] = evaluate_block(covariance_, theta, blocks_[i], criterion_, with_information, workspace);
    workspaces_->give_back(std::move(workspace));
  });

  const Penalty penalty = covariance_.penalty(theta);
  const Index n = rows();
  const Index size = with_information ? theta.size() : 0;
  Evaluation total{criterion_.prior * penalty.value,
                   criterion_.prior * penalty.gradient,
                   0,
                   Vector::Zero(n),
                   Vector::Ones(n),
                   Matrix::Zero(size, size)};
  Index start = 0;
  for (const std::optional<Evaluation>& part : parts) {
    if (!part) break;
    const Index count = part->residual.size();
    total.value += part->value;
    total.gradient += part->gradient;
    total.scale += part->scale * static_cast<double>(count) / static_cast<double>(n);
    total.residual.segment(start, count) = part->residual;
    total.residual_variance.segment(start, count) = part->residual_variance;
    total.information += part->information;
    start += count;
  }
  if (start < n || !std::isfinite(total.value) || !total.gradient.allFinite()) {
    total.value = std::numeric_limits<double>::infinity();
    total.gradient.setZero();
  }
  return total;
}

}  // namespace causalgp
