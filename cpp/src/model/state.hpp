// Everything that a fitted Model holds.
#pragma once

#include "belief/fitted.hpp"
#include "model/preparation.hpp"

namespace causalgp {

class ExactFit;
class WeightFit;

struct Model::State {
  Preparation preparation;
  std::optional<Regression> retention;
  Fitted fitted;
  Index rows = 0;  // That the posterior saw.
  bool exact = false;
  bool corrects_averages = true;  // Those of version-1 files were the means of their effects.

  // One of these can take the fit further. They are not saved.
  std::shared_ptr<const ExactFit> exact_fit;
  std::shared_ptr<const WeightFit> weight_fit;
};

}  // namespace causalgp
