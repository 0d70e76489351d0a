// A structure as a covariance of two arms, with starting values suited to the rows.
#pragma once

#include "causalgp/covariance.hpp"
#include "prior/draft.hpp"
#include "prior/plan.hpp"

namespace causalgp {

// The sites as observations of the first arm and of all the others. With `learn_noise`, each row's noise
// leaves out its arm's dispersion.
Observations observations_of(const Data& data, const WorkingProblem& problem, bool learn_noise);

// The kernels see the first `columns` columns, which for a structure with terms are all the draft's
// covariates.
Covariance make_covariance(const Structure& structure, const Observations& rows, Index columns,
                           const Draft& draft, bool learn_noise);

// The share of its usual scale that a part keeps: the first is expected to explain the outcome, and the rest
// to mop up.
double share_of(const Structure& structure, Part part);

// A ridge regression's slopes within the arms. Rows count by `weight`, scaled to a mean of 1.
Vector ridge_slopes(Matrix x, const Vector& y, const Vector& weight, const std::vector<Index>& ends);

}  // namespace causalgp
