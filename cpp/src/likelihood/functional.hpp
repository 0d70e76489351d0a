// What was asked of an arm's latent values: a mean, a risk, a rate, a survival probability or a restricted
// mean. Every answer is written once over this.
#pragma once

#include "causalgp/types.hpp"
#include "likelihood/link.hpp"

namespace causalgp {

// The outcome is scale × link.mean(index), with an index that is near enough linear in the latent values to
// be taken as normal.
class Functional {
 public:
  struct Reading {
    Vector index;
    Matrix gradient;  // Of the index in each period's latent value. One row stands for all.

    // On request: what a unit of each cell's residual says about the outcome, for a row that is sure to be
    // seen in full.
    Matrix influence;
  };

  Functional(const Link& link, double scale, double highest_index = HUGE_VAL)
      : link_(link), scale_(scale), highest_index_(highest_index) {}
  virtual ~Functional() = default;

  // `latent` is rows x periods.
  virtual Reading read(const MatrixView& latent, bool with_influence) const {
    return {latent, Matrix::Ones(1, 1), Matrix::Constant(with_influence ? latent.rows() : 0, 1, scale_)};
  }

  // Whether an expected outcome is the average over the belief about its index, and not the value at its
  // mode.
  virtual bool averages_belief() const { return false; }

  bool is_linear() const { return &link_ == &kIdentityLink; }

  double value(double index, double variance = 0) const {
    return scale_ *
           link_.mean(std::min(variance > 0 ? link_.blurred(index, variance) : index, highest_index_));
  }

  double slope(double index, double variance = 0) const {
    const double blurred = link_.blurred(index, variance);
    const double stretch = link_.blurred(index + 1, variance) - blurred;
    return scale_ * link_.slope(std::min(blurred, highest_index_)) * (variance > 0 ? stretch : 1);
  }

 private:
  const Link& link_;
  double scale_;
  double highest_index_;
};

}  // namespace causalgp
