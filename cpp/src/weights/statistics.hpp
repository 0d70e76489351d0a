// All that the posterior needs of some rows' sites. It adds across partitions.
#pragma once

#include "likelihood/likelihood.hpp"
#include "weights/basis.hpp"

namespace causalgp {

// Where sites are taken.
struct Position {
  Matrix weights;  // width x arms
  Matrix effects;  // clusters x arms
};

// With u a cell's columns of the basis and then its site's value, and w its site's precision: for each arm,
// Σ w u uᵀ, its rows' weight and their log density; and for each cluster and arm, Σ w u.
class Statistics {
 public:
  Statistics(Index width, Index arms, Index clusters);

  // Throws unless the values are as many as these sizes need, and finite.
  Statistics(Index width, Index arms, Index clusters, const VectorView& values);

  void add(const Basis& basis, const Likelihood& likelihood, const Data& data, const Position& at);

  const Vector& values() const { return values_; }
  Index arms() const { return arms_; }
  Index clusters() const { return clusters_; }

  Vector rows() const { return values_.head(arms_); }
  Vector log_density() const { return values_.segment(arms_, arms_); }
  Matrix gram(Index arm) const;

  // (width + 1) x clusters.
  Eigen::Map<const Matrix> cluster_sums(Index arm) const {
    return {values_.data() + sums_at(arm), side_, clusters_};
  }

 private:
  Index gram_at(Index arm) const { return (2 * arms_) + (arm * side_ * side_); }
  Index sums_at(Index arm) const { return gram_at(arms_) + (arm * side_ * clusters_); }

  Index side_;
  Index arms_;
  Index clusters_;
  Vector values_;
};

// The latent values, rows x periods, of one arm's rows from `start` on, whose features these are.
Matrix latent_at(const Basis& basis, const Position& at, const Data& data, Index arm, Index start,
                 const MatrixView& features);

// The same for all the rows.
Matrix latent_at(const Basis& basis, const Position& at, const Data& data);

}  // namespace causalgp
