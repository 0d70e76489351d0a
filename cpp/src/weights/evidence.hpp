// The sites as a Gaussian likelihood of the channels' weights, with the clusters' effects integrated out.
#pragma once

#include <vector>

#include "belief/fitted.hpp"
#include "weights/statistics.hpp"

namespace causalgp {

// The log likelihood is scoreᵀw − wᵀ precision w / 2.
struct NormalEquations {
  Matrix precision;
  Vector score;
};

// Holds references to its arguments.
class Evidence {
 public:
  Evidence(const Statistics& statistics, const std::vector<Channel>& channels);

  NormalEquations equations(const Variances& variances) const;

  // The weights, with each cluster's likeliest effects given them.
  Position position(const VectorView& weights, const Variances& variances) const;

  // The variance of each cluster's effects given the weights: arms² x clusters.
  Matrix effect_variances(const Variances& variances) const;

  // The mean square of the clusters' effects, in the arms where they have rows.
  double effect_spread(const Position& at, const Variances& variances) const;

  // The sites' gain in log density from one position to another, and the step's length.
  Pair step(const Position& from, const Position& to, const Variances& variances) const;

  // The variances that best suit draws of the weights from their posterior, one in each column. Clusters'
  // variances have a prior of `noise`'s size.
  Variances refitted(Variances variances, const Matrix& draws, bool dispersed, double noise) const;

 private:
  // clusters x arms: the precisions of their sites, and the sums of precision × residual.
  Matrix cluster_precisions(const Variances& variances) const;
  Matrix cluster_scores(const Matrix& weights, const Variances& variances) const;

  // Σ w (value × site − latent)² over an arm.
  double squares(const Position& at, Index arm, double value) const;

  const Statistics& statistics_;
  const std::vector<Channel>& channels_;
  std::vector<Matrix> grams_;
};

}  // namespace causalgp
