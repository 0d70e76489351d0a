// The questions that may be asked of a column, grouped into features.
#pragma once

#include "causalgp/policy.hpp"
#include "policy/sample.hpp"

namespace causalgp::policy {

// Nested questions: each holds for the rows that the one before it holds for, and for more.
struct Ordering {
  std::vector<Question> questions;  // One for each cut.
  Feature feature;
};

// `values` has a number, or NaN, for each of the sample's rows. The sample's features are not read.
std::vector<Ordering> number_orderings(Index column, const std::vector<double>& values);
std::vector<Ordering> category_orderings(Index column, const std::vector<double>& values,
                                         const Sample& sample);

}  // namespace causalgp::policy
