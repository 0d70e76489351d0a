#include "prior/plan.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "causalgp/model.hpp"

namespace causalgp {
namespace {

// In the order of Part.
constexpr std::array kPartNames{"rbf",      "matern32", "matern52", "lmc",   "separate",   "index",
                                "additive", "effect",   "pairs",    "terms", "propensity", "noise"};

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) {
    part.erase(std::remove(part.begin(), part.end(), ' '), part.end());
    parts.push_back(part);
  }
  return parts;
}

Part part_named(const std::string& name) {
  const auto found = std::find(kPartNames.begin(), kPartNames.end(), name);
  if (found != kPartNames.end()) return static_cast<Part>(found - kPartNames.begin());
  std::string message = "kernel has no component '" + name + "'; use 'auto', or a sum of:";
  for (const char* known : kPartNames) message.append(" ").append(known);
  throw InputError(message);
}

}  // namespace

const char* name_of(Part part) { return kPartNames[static_cast<std::size_t>(part)]; }

bool Structure::has(Part part) const { return std::find(parts.begin(), parts.end(), part) != parts.end(); }

std::string Structure::name() const {
  std::string text;
  for (const Part part : parts) text.append(text.empty() ? "" : "+").append(name_of(part));
  return text;
}

Plan Plan::parse(const std::string& kernel) {
  Plan plan;
  for (const std::string& sum : split(kernel == "auto" ? std::string(kDefaultKernel) : kernel, ',')) {
    Structure& structure = plan.structures.emplace_back();
    for (const std::string& name : split(sum, '+')) structure.parts.push_back(part_named(name));
  }
  return plan;
}

Structure Plan::whole() const {
  Structure all;
  for (const Structure& structure : structures) {
    for (const Part part : structure.parts) {
      if (!all.has(part)) all.parts.push_back(part);
    }
  }
  return all;
}

}  // namespace causalgp
