// Everything that a fitted Model holds.
#pragma once

#include <memory>

#include "causalgp/model.hpp"
#include "model/approximate_posterior.hpp"
#include "model/averaging.hpp"
#include "model/preparation.hpp"
#include "search/regression.hpp"

namespace causalgp {

struct Model::State {
  Preparation preparation;
  Regression noise_profile;
  FitSummary summary;

  // Just one of these is set.
  std::shared_ptr<const Mixture> exact;
  std::shared_ptr<const ApproximatePosterior> approximate;

  const Posterior& posterior() const {
    if (exact) return *exact;
    return *approximate;
  }
};

// An approximate model's statistics of rows as Preparation::observations gives them.
void add_rows(const Model::State& state, Observations data, Vector& statistics);

// Replaces an approximate model's posterior by that of the statistics.
void absorb(Model::State& state, const VectorView& statistics);

}  // namespace causalgp
