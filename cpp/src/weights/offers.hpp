// The groups of weights that a plan's parts offer, from which each structure takes its own.
#pragma once

#include <optional>

#include "prior/families.hpp"
#include "weights/weight_prior.hpp"

namespace causalgp {

// Consecutive channels that share a scale.
struct Offer {
  std::optional<Part> part;  // None if every structure has it.
  Index family;
  double reference;
  bool yields = false;  // Its scale falls when other parts of the structure come first.
  double cost = 0;
  double centre = 0;
  double start_scale = 0;  // For a graded group, if not the reference.
  bool starts_on = true;   // For a switch.
  Index start = 0;
  Index size = 0;
};

WeightMember take_offers(const Structure& structure, const std::vector<Offer>& offers,
                         const std::vector<StartedFamily>& families);

}  // namespace causalgp
