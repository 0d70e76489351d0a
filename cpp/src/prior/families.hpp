// The priors of the sampler's scales. Each scale multiplies its group's reference.
#pragma once

#include "weights/scale_sampler.hpp"

namespace causalgp {

// A family, with the choice and the level from which chains start. A switch that starts on takes that choice.
struct StartedFamily {
  ScaleFamily family;
  Index choice = 0;
  Index level = 0;
};

StartedFamily fixed_family();

// Scales from e⁻⁴ to e⁷, whose density falls as a power `tail` above a shift that the groups share.
StartedFamily graded_family(double tail, double shift_sd);

// Switches whose odds come from their own costs.
StartedFamily costed_family();

// Switches that share a chance of being on, which is learned. There are `candidates`, of which `listed` can
// be.
StartedFamily counted_family(double candidates, double listed);

}  // namespace causalgp
