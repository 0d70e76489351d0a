// What a plain additive fit leaves, and the pairs of columns that explain it.
#pragma once

#include "kernels/wave_pairs.hpp"
#include "search/working_problem.hpp"

namespace causalgp {

// A ridge regression on each arm's level and a few waves of these columns, whose sum has the prior SD
// `signal`.
class AdditiveDraft {
 public:
  AdditiveDraft(const Data& data, const WorkingProblem& problem, std::vector<Index> columns, double signal);

  const Vector& fitted() const { return fitted_; }

  // The pairs whose waves' products explain more of the residuals than the luckiest pair would by chance,
  // less `leniency` standard deviations; the best first.
  std::vector<ColumnPair> interacting_pairs(double leniency) const;

 private:
  std::vector<Index> columns_;
  std::shared_ptr<const Kernel> kernel_;
  Matrix features_;
  Vector weight_;
  Vector fitted_;
  Vector residual_;
};

}  // namespace causalgp
