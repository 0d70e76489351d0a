// The exact route: each structure is tuned, solved with all the rows, and averaged with the others.
#pragma once

#include "belief/fitted.hpp"
#include "exact/tuning.hpp"
#include "prior/draft.hpp"
#include "prior/plan.hpp"

namespace causalgp {

// For two arms of independent rows with one period.
class ExactFit {
 public:
  ExactFit(const Data& data, std::shared_ptr<const Likelihood> likelihood, const Plan& plan,
           const Draft& draft, const Options& options);

  const Fitted& fitted() const { return fitted_; }

  // The same hyperparameters and weights, with other rows.
  Fitted conditioned_on(const Data& data) const;

 private:
  struct Member {
    Structure structure;
    Covariance prior;
    Tuned tuned = {};
    double weight = 1;
  };
  struct Solved;

  Solved solve(const Member& member, const Data& data) const;
  Fitted averaged(const std::vector<Solved>& solved) const;

  std::shared_ptr<const Likelihood> likelihood_;
  Regression start_;
  Vector dispersion_;
  std::vector<Member> members_;
  Fitted fitted_;
};

}  // namespace causalgp
