// A Markov chain on the prior scales of weights, with the weights integrated out.
//
// Each weight is normal with mean 0, and its SD is the scale that its group has chosen. Given a Gaussian
// likelihood exp(scoreᵀw − wᵀ precision w / 2), the chain's stationary distribution is the posterior of the
// groups' choices and the families' levels. Every move is a Gibbs step, exact but that faint weights, which
// the rows say next to nothing of at the scales in question, are left at their prior.
#pragma once

#include <vector>

#include "causalgp/types.hpp"
#include "random.hpp"

namespace causalgp {

// Groups that choose from one grid of scales, by a prior that depends on a level which they share.
struct ScaleFamily {
  Vector scales;        // If the first is 0, the groups are switches, and have one weight each.
  Matrix log_prior;     // scales x levels
  Vector level_prior;   // Its logarithm.
  double unlisted = 0;  // Further switches of the family, which are held off.

  bool is_switch() const { return scales[0] == 0; }
};

struct ScaleGroup {
  Index start;
  Index size;
  Index family;
  double cost = 0;  // Taken from the log prior of any choice but the first.
};

// The groups are in the order of the weights, with the switches last.
struct ScalePrior {
  std::vector<ScaleFamily> families;
  std::vector<ScaleGroup> groups;
};

struct ScaleState {
  std::vector<Index> choices;        // Of each group.
  std::vector<Index> levels;         // Of each family.
  std::vector<Index> ceilings = {};  // While the windows are open, the highest choice in each graded group's.
};

// The posterior of the weights that are neither switched off nor faint, each in units of its scale.
struct Conditional {
  std::vector<Index> weights;
  Vector scales;
  Vector mean;
  Matrix covariance;       // Its lower triangle.
  Vector prior_variances;  // Of all the weights.
};

class ScaleSampler {
 public:
  ScaleSampler(const ScalePrior& prior, Matrix precision, Vector score);

  Conditional condition(const ScaleState& state) const;

  // Draws the switches, and the levels.
  void move_switches(ScaleState& state, Random& random) const;

  // Places, at random about each of the other groups' choices, the window within which it will next move.
  void open_windows(ScaleState& state, Random& random) const;

  // Draws their scales, and the levels, and shuts the windows. `given` is the result of `condition` for this
  // state.
  void move_graded(ScaleState& state, Conditional given, Random& random) const;

 private:
  Conditional active(const ScaleState& state, std::size_t groups) const;
  Matrix whitened_precision(const Conditional& active, double jitter) const;
  void move_levels(ScaleState& state, Random& random) const;

  const ScalePrior& prior_;
  Matrix precision_;
  Vector score_;
  std::size_t first_switch_ = 0;
};

}  // namespace causalgp
