// Searches for the thresholds, kinks and interactions that smooth kernels learn slowly.
#pragma once

#include "search/stepwise.hpp"

namespace causalgp {

struct SearchOptions {
  Index columns = 0;    // The leading columns to search.
  Index choices = 0;    // The number of columns from which those were picked.
  bool binary = false;  // y is 0 or 1, and the regression is a probit one.
  std::size_t max_factors = kMaxFactors;
  int rivals = 0;  // Further searches, each started from a different part of the rows.
};

// The result starts with a constant for both arms and one for the treated. y should be of unit scale.
Selection search_terms(const Observations& data, const SearchOptions& options);

}  // namespace causalgp
