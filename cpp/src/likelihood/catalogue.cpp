// Every likelihood. Saved models hold their names, so one may be added but never changed.
#include <array>

#include "likelihood/likelihood.hpp"

// Each line names a function, in a file of its own, that returns the kind. The plainest comes first.
#define CAUSALGP_LIKELIHOODS(ENTRY) \
  ENTRY(gaussian_kind)              \
  ENTRY(logistic_kind)              \
  ENTRY(count_kind)                 \
  ENTRY(nonnegative_kind)           \
  ENTRY(hazard_kind)                \
  ENTRY(probit_kind)

namespace causalgp {

#define CAUSALGP_DECLARE(function) const LikelihoodKind& function();
CAUSALGP_LIKELIHOODS(CAUSALGP_DECLARE)

#define CAUSALGP_LIST(function) function,
constexpr std::array kLikelihoods{CAUSALGP_LIKELIHOODS(CAUSALGP_LIST)};

std::vector<const LikelihoodKind*> likelihood_kinds(const std::string& outcome, const Responses& responses) {
  using Suit = LikelihoodKind::Suit;
  std::vector<const LikelihoodKind*> possible;
  std::string known = "'auto'";
  for (const auto entry : kLikelihoods) {
    const LikelihoodKind& kind = entry();
    if (known.find(kind.outcome) == std::string::npos) known.append(", '").append(kind.outcome).append("'");
    if (outcome != "auto" && outcome != kind.outcome) continue;
    const Suit suit = kind.suits(responses);
    if (outcome != "auto" && suit == Suit::kRefused)
      throw InputError("outcome '" + outcome + "' needs " + kind.needs);
    if (outcome != "auto" || suit == Suit::kCertain) return {&kind};
    if (suit == Suit::kPossible) possible.push_back(&kind);
  }
  if (outcome != "auto") throw InputError("outcome must be one of " + known + "; got '" + outcome + "'");
  if (possible.empty())
    throw InputError("an outcome with an event or an exposure must not be negative, and cannot have both");
  return possible;
}

const LikelihoodKind& likelihood_named(const std::string& name) {
  for (const auto entry : kLikelihoods) {
    if (name == entry().name) return entry();
  }
  throw InputError("there is no likelihood named '" + name + "'");
}

}  // namespace causalgp
