// What a model is, and its views.
#include <string>
#include <utility>

#include "model/state.hpp"

namespace causalgp {

Index Model::columns() const { return state_->preparation.units.centre.size(); }
Index Model::arms() const { return question_.arms.empty() ? state_->preparation.arm_count() : 2; }
std::string Model::outcome() const { return state_->preparation.likelihood->kind().outcome; }
bool Model::is_binary() const { return outcome() == "binary"; }
bool Model::is_exact() const { return state_->exact; }
const FitSummary& Model::summary() const { return state_->fitted.summary; }

Model Model::at(double horizon, Measure measure) const {
  if (!(horizon >= 0 && horizon < HUGE_VAL)) throw InputError("a horizon must be finite, and not negative");
  Model view = *this;
  view.question_.horizon = horizon;
  view.question_.measure = measure;
  state_->preparation.likelihood->functional(view.question_);  // Refuses what cannot be answered.
  return view;
}

Model Model::compare(Index treated, Index control) const {
  if (treated == control || std::min(treated, control) < 0 ||
      std::max(treated, control) >= state_->preparation.arm_count())
    throw InputError("compare needs two different arms, from 0 to " +
                     std::to_string(state_->preparation.arm_count() - 1));
  Model view = *this;
  view.question_.arms = {control, treated};
  return view;
}

Model Model::shareable() const {
  if (is_exact())
    throw InputError(
        "an exact model is made of its rows; to share one without them, fit it with inference 'approximate'");
  auto next = std::make_shared<State>(*state_);
  next->fitted.clusters.means.resize(0, 0);
  next->fitted.clusters.covariances.resize(0, 0);
  next->weight_fit.reset();
  Model model(std::move(next));
  model.question_ = question_;
  return model;
}

}  // namespace causalgp
