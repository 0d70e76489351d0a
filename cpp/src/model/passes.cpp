// Passes of an approximate model over rows.
#include <numeric>
#include <utility>

#include "causalgp/runtime.hpp"
#include "model/likelihood.hpp"
#include "model/state.hpp"
#include "model/weight_fit.hpp"

namespace causalgp {
namespace {

const ApproximatePosterior& approximate_of(const Model::State& state) {
  const auto* posterior =
      dynamic_cast<const ApproximatePosterior*>(state.posterior.members()[0].posterior.get());
  if (state.exact || posterior == nullptr)
    throw InputError("only an approximate model can pass over further rows");
  return *posterior;
}

void add_rows(const Model::State& state, Observations data, Vector& statistics) {
  apply_noise_profile(state.noise_profile, data);
  if (state.preparation.binary) {
    // Among this many rows, the posterior stands in for each row's leave-one-out belief.
    const Matrix belief = approximate_of(state).at_observed(data, true);
    set_probit_sites(Vector(data.y), state.preparation.outcome_centre[0], belief.col(0), belief.col(1), data);
  }
  add_statistics(*approximate_of(state).basis(), data, statistics);
}

}  // namespace

Vector Model::summarize(const Table& x, const VectorView& treatment, const VectorView& y) const {
  constexpr Index kRowsAtOnce = 32768;
  const Execution execution;
  Vector statistics = empty_statistics(*approximate_of(*state_).basis());
  check_rows(x, treatment, y);
  state_->preparation.check(x.topRows(0));
  if (is_binary() && (y.array() != 0 && y.array() != 1).any()) {
    throw InputError("the outcome was 0 or 1 in the sample, but is not in these rows");
  }
  for (Index start = 0; start < x.rows(); start += kRowsAtOnce) {
    std::vector<Index> rows(std::min(kRowsAtOnce, x.rows() - start));
    std::iota(rows.begin(), rows.end(), start);
    add_rows(*state_, state_->preparation.observations(x, treatment, y, std::move(rows)), statistics);
  }
  return statistics;
}

Model Model::updated(const VectorView& statistics) const {
  const Execution execution;
  auto next = std::make_shared<State>(*state_);
  const ApproximatePosterior& previous = approximate_of(*state_);
  WeightBelief belief = fit_weights(*previous.basis(), statistics, &previous.belief());
  next->posterior =
      Mixture({{1, std::make_shared<ApproximatePosterior>(previous.basis(), std::move(belief))}});
  return Model(std::move(next));
}

}  // namespace causalgp
