// The one propensity score. It serves the prior, the overlap flag and the corrected averages.
#pragma once

#include "kernels/wave_pairs.hpp"
#include "search/regression.hpp"
#include "weights/basis.hpp"

namespace causalgp {

struct Score {
  // The log odds of one arm against the first.
  struct Surface {
    std::shared_ptr<const Basis> basis;
    Vector weights;
  };

  std::vector<Surface> surfaces;
  Vector shares;  // Of the rows, for each arm.
  Vector floors;  // The log odds below which an arm is all but absent.

  // A column is height × tanh((log odds − centre) / width). Two arms have one, for the second.
  Vector centres;
  Vector widths;
  double height = 1;

  Index arms() const { return shares.size(); }
  Index columns() const { return centres.size(); }

  // rows x arms: the log odds of each arm against all the others. On the calling thread.
  Matrix log_odds(const MatrixView& covariates) const;
  Matrix columns_of(const Matrix& log_odds) const;

  // For each arm, a ramp in its column that rises to 1 as the arm dies out. The first column is at `first`.
  std::vector<Term> absences(Index first) const;
};

// Interactions that matter to the score, and so may confound.
struct Suspects {
  std::vector<Regressor> terms;
  std::vector<ColumnPair> pairs;
};

struct FittedScore {
  Score score;
  Matrix columns;  // At the fitted rows.
  Suspects suspects;
};

// `data` has no score's columns yet. It may be a sample of rows, of which each arm has `arm_rows`.
FittedScore fit_score(const Data& data, const std::vector<Index>& arm_rows);

}  // namespace causalgp
