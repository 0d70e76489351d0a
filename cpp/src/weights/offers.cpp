#include "weights/offers.hpp"

#include "exact/covariances.hpp"

namespace causalgp {

WeightMember take_offers(const Structure& structure, const std::vector<Offer>& offers,
                         const std::vector<StartedFamily>& families) {
  WeightMember member{structure.name(), {}, {}, {}, {}, {}};
  for (const StartedFamily& started : families) {
    member.scales.families.push_back(started.family);
    member.start.levels.push_back(started.level);
  }
  std::vector<double> references;
  std::vector<double> centres;
  for (const bool switches : {false, true}) {
    for (const Offer& offer : offers) {
      const StartedFamily& started = families[offer.family];
      if (started.family.is_switch() != switches || (offer.part && !structure.has(*offer.part))) continue;
      const double reference =
          offer.reference * (offer.yields && offer.part ? share_of(structure, *offer.part) : 1);
      member.scales.groups.push_back(
          {static_cast<Index>(member.channels.size()), offer.size, offer.family, offer.cost});
      for (Index j = 0; j < offer.size; ++j) member.channels.push_back(offer.start + j);
      references.resize(member.channels.size(), reference);
      centres.resize(member.channels.size(), offer.centre);
      Index choice = started.choice;
      if (offer.start_scale > 0)
        (started.family.scales * reference / offer.start_scale).array().log().abs().minCoeff(&choice);
      member.start.choices.push_back(offer.starts_on ? choice : 0);
    }
  }
  member.references = Vector::Map(references.data(), static_cast<Index>(references.size()));
  member.centres = Vector::Map(centres.data(), static_cast<Index>(centres.size()));
  return member;
}

}  // namespace causalgp
