// Chooses regressors from a pool of terms by adding, dropping and swapping.
#pragma once

#include <vector>

#include "search/regression.hpp"
#include "search/working_problem.hpp"

namespace causalgp {

struct Selection {
  Regression regression;
  std::vector<Regressor> runners_up = {};
  double optimism = 0;  // The nats by which choosing the terms is expected to have flattered their fit.
};

struct TermPool {
  std::vector<Term> terms;
  Vector costs;
  Index first_shared_column;  // A term of this column or a later one cannot differ between the arms.
  double event_weight;        // The weight of rows that hold one event between them; 0 if every row counts.
};

// Minimises half the sum of squares plus each regressor's cost, from `start`, whose terms must be in the
// pool. Its constant terms always stay.
Selection select_terms(const Data& data, const WorkingProblem& problem, const TermPool& pool,
                       const Regression& start);

}  // namespace causalgp
