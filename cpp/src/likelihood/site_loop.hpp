// The one loop that refines sites, on every route: Newton's method, damped. It is a value, and takes a step
// when it is told the log density, so a caller may spread each pass over machines.
#pragma once

#include <functional>

#include "causalgp/types.hpp"

namespace causalgp {

// Whether this fraction of a step gained enough log density to be kept. `gain` is what the sites predicted of
// the whole step, and `length` is its square, weighted by their precisions.
bool keeps_promise(double fraction, double gain, double length, double gained);

class SiteLoop {
 public:
  // When a step ends the loop: never during a warm-up, and at once if the sites cannot change.
  enum class End { kNever, kIfShort, kNow };

  // Where the posterior given the current sites puts its mean.
  struct Proposal {
    Vector position;
    double gain;
    double length;
    Vector inverse_noise;  // What each arm's log density was multiplied by.
    End end;
  };

  explicit SiteLoop(Vector start = {}) : position_(std::move(start)) {}

  // Where the next sites are to be taken.
  const Vector& position() const { return position_; }
  bool converged() const { return converged_; }
  bool is_running() const { return !converged_ && passes_ < kMostPasses; }

  // Takes each arm's log density at `position`. If the last step fell well short of its promise it is
  // halved; otherwise `propose` is called for the next.
  void advance(const Vector& log_density, const std::function<Proposal()>& propose);

 private:
  static constexpr int kMostPasses = 60;

  Vector position_;
  Vector anchor_;  // Where the step began.
  Vector anchor_density_;
  Proposal proposal_{};
  double fraction_ = 1;
  int passes_ = 0;
  bool converged_ = false;
};

}  // namespace causalgp
