// A heuristic search for the thresholds, kinks and interactions that smooth kernels learn slowly. It only
// proposes terms and prices them: the sampler decides which are in. It uses no random numbers.
#pragma once

#include "search/stepwise.hpp"

namespace causalgp {

struct SearchOptions {
  Index covariates = 0;  // The columns after these are the score's, on which only the shared surface depends.
  double extra_cost = 0;
  std::size_t max_factors = kMaxFactors;
  int rivals = 0;  // Further searches, each started from a different part of the rows.
  int rounds = 14;
};

// For searches that serve only as a draft, or whose errors count only at second order.
inline constexpr int kQuickRounds = 6;

struct Findings : Selection {
  std::vector<std::vector<Regressor>> rivals = {};
};

// A constant for all the arms, and one for each after the first, all 0. Every result starts with these.
Regression levels_only(const Data& data);

Findings search_terms(const Data& data, const Likelihood& likelihood, const SearchOptions& options);

// A regression of the log of the mean of these amounts, one for each of the rows.
Regression search_amounts(const Data& data, const Vector& amounts, const SearchOptions& options);

WorkingProblem problem_at(const Data& data, const Likelihood& likelihood, const Regression& regression);

}  // namespace causalgp
