// The terms among which the sampler chooses.
#pragma once

#include <vector>

#include "kernels/features.hpp"
#include "search/term_search.hpp"

namespace causalgp {

// Whether a regressor is a shared product of two lines. Many of these can each matter a little.
bool is_plain_product(const Regressor& regressor);

// The `count` products of two of these columns that best explain the residuals.
std::vector<Regressor> likeliest_products(const Data& data, const WorkingProblem& problem,
                                          const std::vector<Index>& columns, Index count);

// Each term once, without the constants: those found, their rivals, the runners-up, the `extra` ones, and
// steps that can move a knot. With `sharpen`, also steps with which further rows can narrow a threshold.
std::vector<Regressor> dictionary_of(const Findings& findings, const std::vector<Regressor>& extra,
                                     bool sharpen);

// At most `count` covariates: those of the terms found, and then those most related to the residuals.
std::vector<Index> relevant_columns(const Data& data, const WorkingProblem& problem,
                                    const Regression& regression, Index covariates, Index count);

// A term for a kernel, scaled so that its values, where it has any, are near 1. It is kept near the range
// that it had in the rows that can have informed it, so it cannot run away where an arm is absent.
ScaledTerm bounded_term(const Data& data, const Term& term, const VectorView& direction);

}  // namespace causalgp
