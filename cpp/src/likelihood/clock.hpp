// Time, measured as the cumulative hazard of all the rows. On this clock the cohort's own hazard is 1
// throughout, so a few periods of constant hazard follow any baseline, and ties and times of zero are jumps.
#pragma once

#include "causalgp/types.hpp"

namespace causalgp {

class Clock {
 public:
  // A row for each knot: its time, and the clock just before and just after it. It runs evenly between knots.
  explicit Clock(Matrix knots) : knots_(std::move(knots)) {}

  // Minus the logarithm of the Kaplan–Meier curve.
  static Clock learn(const Vector& time, const Vector& event, const Vector& weight);

  const Matrix& knots() const { return knots_; }

  // Just before and just after this time.
  Pair at(double time) const;

  // The reading when a row leaves: past the jump if it was censored, and within it if it had the event.
  double exit(double time, bool event) const;

 private:
  Matrix knots_;
};

}  // namespace causalgp
