// Passes of an approximate model over rows.
#include <numeric>
#include <utility>

#include "causalgp/runtime.hpp"
#include "model/likelihood.hpp"
#include "model/state.hpp"
#include "model/weight_fit.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

const Basis& basis_of(const Model::State& state) {
  if (!state.approximate) throw InputError("only an approximate model can make passes over further rows");
  return *state.approximate->basis();
}

}  // namespace

void add_rows(const Model::State& state, Observations data, Vector& statistics) {
  apply_noise_profile(state.noise_profile, data);
  if (state.preparation.binary) {
    // Among this many rows, the posterior stands in for each row's leave-one-out belief.
    Matrix belief(data.rows(), 2);
    for (int arm = 0; arm < 2; ++arm) {
      parallel_chunks(data.count(arm), 256, [&](Index offset, Index size) {
        const MatrixView x = data.x.middleRows(data.start(arm) + offset, size);
        belief.middleRows(data.start(arm) + offset, size) << state.approximate->mean(x).col(arm),
            state.approximate->variance(x, Pair::Unit(arm));
      });
    }
    set_probit_sites(Vector(data.y), state.preparation.outcome_centre[0], belief.col(0), belief.col(1), data);
  }
  add_statistics(basis_of(state), data, statistics);
}

void absorb(Model::State& state, const VectorView& statistics) {
  WeightBelief belief = fit_weights(basis_of(state), statistics, &state.approximate->belief());
  state.approximate = std::make_shared<ApproximatePosterior>(state.approximate->basis(), std::move(belief));
}

int Model::passes() const { return is_binary() ? 2 : 1; }

Vector Model::summarize(const Table& x, const VectorView& treatment, const VectorView& y) const {
  constexpr Index kRowsAtOnce = 32768;
  const Execution execution;
  Vector statistics = empty_statistics(basis_of(*state_));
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
  absorb(*next, statistics);
  return Model(std::move(next));
}

}  // namespace causalgp
