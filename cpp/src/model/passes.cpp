// Takes a fitted model over further rows, or over other completions of its own.
#include <algorithm>
#include <utility>

#include "belief/mixture.hpp"
#include "causalgp/runtime.hpp"
#include "exact/exact_fit.hpp"
#include "indices.hpp"
#include "model/state.hpp"
#include "weights/weight_belief.hpp"
#include "weights/weight_fit.hpp"

namespace causalgp {
namespace {

const WeightFit& weight_fit_of(const Model::State& state) {
  if (!state.weight_fit)
    throw InputError("only an approximate model that has not been saved can take further rows");
  return *state.weight_fit;
}

std::shared_ptr<const Model::State> with_fit(const Model::State& state, WeightFit fit) {
  auto next = std::make_shared<Model::State>(state);
  next->fitted = fit.fitted();
  next->weight_fit = std::make_shared<WeightFit>(std::move(fit));
  return next;
}

}  // namespace

bool Model::needs_pass() const { return state_->weight_fit && state_->weight_fit->is_running(); }

// It needs only what is saved, so that a worker can run it on the model's bytes.
Vector Model::summarize(const Table& x, const VectorView& treatment, const VectorView& y,
                        const Roles& roles) const {
  constexpr Index kRowsAtOnce = 32768;
  const Execution execution;
  const auto* belief = dynamic_cast<const WeightBelief*>(state_->fitted.belief.get());
  if (belief == nullptr || !state_->corrects_averages)
    throw InputError("only an approximate model of this version can pass over further rows");
  const Preparation& preparation = state_->preparation;
  const Input input{x, treatment, y, roles};
  preparation.check(input);
  const Position at{belief->mean_by_arm(), state_->fitted.clusters.means};
  if (at.effects.rows() != preparation.clusters)
    throw InputError("a shared model no longer knows its clusters");
  Statistics statistics(belief->basis().width(), preparation.arm_count(), preparation.clusters);
  for (Index start = 0; start < x.rows(); start += kRowsAtOnce) {
    std::vector<Index> rows = index_range(start, std::min(kRowsAtOnce, x.rows() - start));
    preparation.sort_by_arm(input, rows);
    statistics.add(belief->basis(), *preparation.likelihood, preparation.data(input, rows), at);
  }
  return statistics.values();
}

Model Model::updated(const VectorView& statistics) const {
  const Execution execution;
  WeightFit fit = weight_fit_of(*state_);
  if (!fit.is_running()) fit.restart();
  fit.advance(
      {fit.basis().width(), state_->preparation.arm_count(), state_->preparation.clusters, statistics});
  return Model(with_fit(*state_, std::move(fit)));
}

Model Model::reconditioned(const Table& x, const VectorView& treatment, const VectorView& y,
                           const Roles& roles) const {
  const Execution execution;
  if (!state_->exact_fit) {
    Model model = updated(summarize(x, treatment, y, roles));
    while (model.needs_pass()) model = model.updated(model.summarize(x, treatment, y, roles));
    return model;
  }
  const Preparation& preparation = state_->preparation;
  const Input input{x, treatment, y, roles};
  preparation.check(input);
  auto next = std::make_shared<State>(*state_);
  next->fitted =
      state_->exact_fit->conditioned_on(preparation.data(input, preparation.canonical_order(input)));
  return Model(std::move(next));
}

Model Model::pooled(const std::vector<Model>& models) {
  const Execution execution;
  if (models.empty()) throw InputError("there is no model to pool");
  const State& first = *models[0].state_;
  if (!first.exact_fit) {
    std::vector<const WeightFit*> fits;
    fits.reserve(models.size());
    for (const Model& model : models) fits.push_back(&weight_fit_of(*model.state_));
    return Model(with_fit(first, WeightFit::pooled(fits)));
  }
  auto next = std::make_shared<State>(first);
  std::vector<std::shared_ptr<const Belief>> beliefs;
  for (const Model& model : models) {
    if (model.state_->exact_fit != first.exact_fit)
      throw InputError("only a model and its reconditioned copies can be pooled");
    beliefs.push_back(model.state_->fitted.belief);
    next->fitted.summary.converged = next->fitted.summary.converged && model.summary().converged;
  }
  const auto count = static_cast<Index>(models.size());
  next->fitted.belief =
      make_mixture(std::move(beliefs), Vector::Constant(count, 1 / static_cast<double>(count)));
  return Model(std::move(next));
}

}  // namespace causalgp
