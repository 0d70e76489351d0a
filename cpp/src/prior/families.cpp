#include "prior/families.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/priors.hpp"
#include "prior/prior.hpp"

namespace causalgp {
namespace {

constexpr Index kSlabs = 5;
constexpr Index kSlabCentres = 4;

Vector log_normalised(const Vector& log_weights) {
  return log_weights.array() - std::log(log_weights.array().exp().sum());
}

// For each pair of a log odds of being on and a centre of the slabs, a level.
StartedFamily switch_family(const Vector& log_odds, const Vector& log_odds_prior) {
  const Vector slabs = Vector::LinSpaced(kSlabs, 0, kSlabs - 1);
  ScaleFamily family{Vector::Zero(1 + kSlabs), Matrix(1 + kSlabs, kSlabCentres * log_odds.size()),
                     log_odds_prior.replicate(kSlabCentres, 1)};
  family.scales.tail(kSlabs) = prior::kSmallestSlab * (std::log(prior::kSlabRatio) * slabs).array().exp();
  for (Index level = 0; level < family.log_prior.cols(); ++level) {
    const Index centre = 1 + (level / log_odds.size());
    const Vector sizes = -((slabs.array() - static_cast<double>(centre)) / prior::kSlabSpread).square() / 2;
    Vector column = Vector::Zero(1 + kSlabs);
    column.tail(kSlabs) = log_normalised(sizes).array() + log_odds[level % log_odds.size()];
    family.log_prior.col(level) = log_normalised(column);
  }
  return {family, kSlabs - 1, log_odds.size() + (log_odds.size() / 2)};
}

}  // namespace

StartedFamily fixed_family() { return {{Vector::Ones(1), Matrix::Zero(1, 1), Vector::Zero(1)}}; }

StartedFamily graded_family(double tail, double shift_sd) {
  constexpr Index kBelow = 6;
  constexpr Index kAbove = 11;
  constexpr double kStep = 2.0 / 3;
  const Vector steps = kStep * Vector::LinSpaced(kBelow + kAbove + 1, -kBelow, kAbove);
  // In SDs, from −2 through 0 to 10/3.
  const Vector shifts =
      shift_sd > 0 ? Vector(shift_sd * kStep * Vector::LinSpaced(9, -3, 5)) : Vector::Zero(1);
  ScaleFamily family{steps.array().exp(), Matrix(steps.size(), shifts.size()),
                     -(shifts.array() / (shift_sd + 1e-9)).square() / 2};
  for (Index level = 0; level < shifts.size(); ++level) {
    family.log_prior.col(level) = log_normalised(steps.unaryExpr([&](double step) {
      Penalty penalty(1);
      add_power_tails(penalty, 0, step - shifts[level], prior::kRise, tail);
      return -penalty.value;
    }));
  }
  return {family, kBelow, shifts.size() / 3};
}

StartedFamily costed_family() { return switch_family(Vector::Zero(1), Vector::Zero(1)); }

// From well under one switch on, to half of them.
StartedFamily counted_family(double candidates, double listed) {
  constexpr Index kChances = 9;
  const Vector log_odds =
      Vector::LinSpaced(kChances, std::log(prior::kFewestSwitches / std::max(candidates, 1.0)), 0);
  StartedFamily started = switch_family(log_odds, prior::kLeanToMany * log_odds);
  started.family.unlisted = std::max(candidates - listed, 0.0);
  return started;
}

}  // namespace causalgp
