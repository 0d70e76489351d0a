// Named prior structures, with starting values suited to the data.
#pragma once

#include <string>
#include <vector>

#include "search/stepwise.hpp"

namespace causalgp {

// The structures that an Options::kernel names. Throws if it names an unknown one.
std::vector<std::string> parse_structures(const std::string& kernel, bool exact);

std::string without_additive(const std::string& structure);

// Searched terms with nothing but other features: weight space is then exact, and can sample the terms.
bool is_sampled(const std::string& structure);

bool has_component(const std::string& structure, const std::string& component);

// What all structures of one fit start from. `data` ends in the propensity column.
class StructureFactory {
 public:
  // `rows` is the number that the posterior will see, `smaller_share` the smaller arm's part of them, and
  // `choices` the number of columns before screening. `terms` serves the component of that name.
  StructureFactory(Observations data, bool binary, Index rows, double smaller_share, Index choices,
                   Selection terms);

  // With `for_sampling`, each term may be switched off, and each runner-up on.
  Covariance make(const std::string& structure, bool for_sampling = false) const;

 private:
  // `share` scales the amplitude.
  Component additive_component(bool shared, double share) const;
  void add_component(const std::string& name, double share, std::vector<Component>& components) const;

  Observations data_;
  bool binary_;
  Index rows_;
  double smaller_share_;
  Index choices_;
  Selection terms_;
  Index columns_;
  Vector slopes_;     // Of a ridge regression.
  double effect_sd_;  // Of the effects that the terms give.
  Pair outcome_sd_;
  Pair noise_sd_;
};

}  // namespace causalgp
