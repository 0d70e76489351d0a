// Everything that a fitted Model holds.
#pragma once

#include "causalgp/model.hpp"
#include "model/averaging.hpp"
#include "model/preparation.hpp"
#include "search/regression.hpp"

namespace causalgp {

struct Model::State {
  Preparation preparation;
  Regression noise_profile;
  FitSummary summary;
  bool exact = true;  // If not, the only member is an ApproximatePosterior.
  Mixture posterior;
};

}  // namespace causalgp
