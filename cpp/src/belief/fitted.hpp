// What a route hands back.
#pragma once

#include "belief/belief.hpp"
#include "causalgp/model.hpp"

namespace causalgp {

struct Variances {
  Vector dispersion;  // Of each arm.
  double level = 0;   // Of the effect that a cluster has in all the arms,
  double own = 0;     // and of the further one in each.

  Matrix of_cluster() const {
    return (own * Matrix::Identity(dispersion.size(), dispersion.size())).array() + level;
  }
};

struct ClusterEffects {
  Matrix means;        // clusters x arms
  Matrix covariances;  // arms² x clusters
  double spread = 0;   // The mean square of the means.
};

struct Fitted {
  std::shared_ptr<const Belief> belief;
  FitSummary summary;
  Variances variances;
  ClusterEffects clusters = {};
};

}  // namespace causalgp
