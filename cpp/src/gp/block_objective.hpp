// The evidence and the risk of one block of rows, with their gradients.
#pragma once

#include <optional>
#include <vector>

#include "causalgp/objective.hpp"

namespace causalgp {

// Storage that one evaluation leaves for the next to reuse.
struct Workspace {
  Matrix precision;          // Σ, then P = Σ⁻¹.
  Matrix cross;              // C between observed and unobserved outcomes, then the risk's part of ∂/∂Σ.
  Matrix solved_cross;       // U = PC.
  std::vector<Tile> values;  // Each component's kernel on each tile.
};

// Leaves out the prior. Returns nothing if Σ is not positive definite.
std::optional<Evaluation> evaluate_block(const Covariance& covariance, const VectorView& theta,
                                         const Observations& data, const Criterion& criterion,
                                         bool with_information, Workspace& workspace);

}  // namespace causalgp
