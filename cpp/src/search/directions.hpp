// Learns which arms resemble each other.
#pragma once

#include "search/regression.hpp"
#include "search/working_problem.hpp"

namespace causalgp {

// The regression's directions, and then the leading patterns in which the arms' effects vary together.
Matrix with_learned_directions(const Data& data, const WorkingProblem& problem, const Regression& regression);

}  // namespace causalgp
