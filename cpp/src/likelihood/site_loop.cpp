#include "likelihood/site_loop.hpp"

namespace causalgp {
namespace {

// A step of this length moves no estimate by half its standard error, and the next would be far shorter.
constexpr double kNegligibleLength = 0.2;

}  // namespace

// With the prior, a step promises at least fraction × length / 2, so one that loses half of that still
// climbs.
bool keeps_promise(double fraction, double gain, double length, double gained) {
  const double promised = fraction * (gain + ((1 - fraction) * length / 2));
  return promised - gained <= (fraction * length / 4) + (kNegligibleLength / 10);
}

void SiteLoop::advance(const Vector& log_density, const std::function<Proposal()>& propose) {
  ++passes_;
  if (anchor_.size() > 0 && !keeps_promise(fraction_, proposal_.gain, proposal_.length,
                                           proposal_.inverse_noise.dot(log_density - anchor_density_))) {
    fraction_ /= 2;
    position_ = anchor_ + fraction_ * (proposal_.position - anchor_);
    return;
  }
  proposal_ = propose();
  anchor_ = position_;
  anchor_density_ = log_density;
  position_ = proposal_.position;
  fraction_ = 1;
  converged_ =
      proposal_.end == End::kNow || (proposal_.end == End::kIfShort && proposal_.length < kNegligibleLength);
}

}  // namespace causalgp
